package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/hookset/hookset/lib/internal/core/plural"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/names"
)

// A Conversion is a [Webhook] that translates a custom kind between its versions. The API server calls it
// whenever an object is read or written in another version than the one in which it is stored.
// It has no snapshots and no side effects, so HOOKSET_DRY_RUN leaves it as it is.
type Conversion struct {
	// Group and Kind name the kind, such as "example.com" and "Website". Its CRD must exist before the operator starts.
	Group, Kind string

	// Resource and CRD are as in a [Watch].
	Resource, CRD string

	// Steps must lead from each version that they name to each other one. The shortest chain is taken,
	// so it is enough to go from each version to its neighbour and back.
	Steps []ConversionStep

	// Sensitive and Public are as in a [Watch]. List a field's place in every version.
	// A recording holds the whole objects.
	Sensitive, Public Fields
}

// A ConversionStep turns objects of one version into another.
type ConversionStep struct {
	// From and To are versions without their group, such as "v1beta1".
	From, To string

	// Convert edits one object, and the library then sets its apiVersion. Of the metadata, only labels
	// and annotations may change. Nil means that the two versions have the same shape.
	//
	// An error fails the client's request, and a list as a whole. Only the operator's log has its text.
	Convert func(Draft) error
}

func (c Conversion) bind(j *Job, _ Settings) error {
	if err := c.validate(); err != nil {
		return fmt.Errorf("the conversion of %q: %w", c.Kind, err)
	}
	return j.addBinding(conversionBinding{c})
}

func (c Conversion) validate() error {
	if len(c.Steps) == 0 {
		return errors.New("it has no Steps")
	}
	for i, step := range c.Steps {
		for _, version := range []string{step.From, step.To} {
			if _, err := names.APIVersion(c.Group + "/" + version); err != nil {
				return fmt.Errorf("%q and %q are not a group and a version, such as example.com and v1", c.Group, version)
			}
		}
		isSame := func(other ConversionStep) bool { return other.From == step.From && other.To == step.To }
		if step.From == step.To || slices.ContainsFunc(c.Steps[:i], isSame) {
			return fmt.Errorf("the step from %s to %s goes nowhere, or is declared twice", step.From, step.To)
		}
	}
	for _, pair := range c.pairs() {
		if c.chain(pair.From, pair.To) == nil {
			return fmt.Errorf("no steps lead from %s to %s, and the API server converts in both directions", pair.From, pair.To)
		}
	}
	return c.watchOf(c.Steps[0].From).validate()
}

func (c Conversion) watchOf(version string) Watch {
	return Watch{
		Name: c.Kind, APIVersion: c.Group + "/" + version, Kind: c.Kind, Resource: cmp.Or(c.Resource, plural.Of(c.Kind)), CRD: c.CRD,
		Sensitive: c.Sensitive, Public: c.Public,
	}
}

func (c Conversion) versions() (versions []string) {
	for _, step := range c.Steps {
		versions = append(versions, step.From, step.To)
	}
	return slices.Compact(slices.Sorted(slices.Values(versions)))
}

// pairs are all declared to the operator. Its own search for a chain confuses v1 with v1beta1, and is
// not safe for concurrent requests.
func (c Conversion) pairs() (pairs []ConversionStep) {
	versions := c.versions()
	for _, from := range versions {
		for _, to := range versions {
			if from != to {
				pairs = append(pairs, ConversionStep{From: from, To: to})
			}
		}
	}
	return pairs
}

// chain returns the fewest steps between two versions, or nil.
func (c Conversion) chain(from, to string) []ConversionStep {
	chains := map[string][]ConversionStep{from: nil}
	for reached := []string{from}; len(reached) > 0; reached = reached[1:] {
		for _, step := range c.Steps {
			if _, known := chains[step.To]; step.From == reached[0] && !known {
				chains[step.To] = append(slices.Clip(chains[step.From]), step)
				reached = append(reached, step.To)
			}
		}
	}
	return chains[to]
}

type conversionBinding struct{ Conversion }

type conversionConfig struct {
	Name        string        `json:"name"`
	CRDName     string        `json:"crdName"`
	Conversions []versionPair `json:"conversions"`
}

type versionPair struct {
	From string `json:"fromVersion"`
	To   string `json:"toVersion"`
}

func (b conversionBinding) crdName() string { return b.watchOf("").Resource + "." + b.Group }

func (b conversionBinding) bindingName() string { return "convert." + b.crdName() }

func (b conversionBinding) configure(config *bindingConfig, _ Job) {
	own := conversionConfig{Name: b.bindingName(), CRDName: b.crdName()}
	for _, pair := range b.pairs() {
		own.Conversions = append(own.Conversions, versionPair{b.Group + "/" + pair.From, b.Group + "/" + pair.To})
	}
	config.Conversion = append(config.Conversion, json.RawMessage(encode(own)))
}

func (b conversionBinding) describe() (all []protocol.Reviewed) {
	for _, version := range b.versions() {
		reviewed := protocol.Reviewed{Type: protocol.Conversion, Watched: b.watchOf(version).describe()}
		reviewed.Binding = b.bindingName()
		all = append(all, reviewed)
	}
	return all
}
