// Package crd reads the CustomResourceDefinitions that hooks and catalogs bring.
package crd

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/rights"
	"github.com/hookset/hookset/lib/internal/tools/statefile"
)

// Kind is that of a CRD itself.
const Kind = "CustomResourceDefinition"

// A Set holds CRDs, each once.
type Set []memcluster.Object

// Parse reads YAML that holds nothing but CRDs.
func Parse(text string) (set Set, _ error) {
	sources, err := statefile.Objects(strings.NewReader(text), statefile.Stdin)
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		if source.Object.GetKind() != Kind {
			return nil, fmt.Errorf("%s is no %s", memcluster.KeyOf(source.Object), Kind)
		}
		set = append(set, source.Object)
	}
	return set, nil
}

// Declared returns the CRDs in the hooks' watches and conversions. A file with several gives only the watched kinds.
func Declared(descriptions []hook.Description) (set Set, _ error) {
	for _, description := range descriptions {
		for _, watch := range program.Seen(description) {
			if watch.CRD == "" {
				continue
			}
			declared, err := ofWatch(watch, description)
			if err != nil {
				return nil, fmt.Errorf("%s: the CRD of binding %q: %w", description.Name, watch.Binding, err)
			}
			if earlier := set.Of(watch.APIVersion, watch.Kind); earlier == nil {
				set = append(set, declared)
			} else if !reflect.DeepEqual(earlier, declared) {
				return nil, fmt.Errorf("%s: binding %q has another CRD for %s than an earlier binding", description.Name, watch.Binding, watch.Kind)
			}
		}
	}
	return set, nil
}

func ofWatch(watch hook.Watched, description hook.Description) (memcluster.Object, error) {
	set, err := Parse(watch.CRD)
	if err != nil {
		return nil, err
	}
	declared := set.Of(watch.APIVersion, watch.Kind)
	if declared == nil {
		return nil, fmt.Errorf("it does not define the kind %s in the group of %s", watch.Kind, watch.APIVersion)
	}
	versions := memcluster.KindsOfCRD(declared)
	at := slices.IndexFunc(versions, func(kind memcluster.Kind) bool { return kind.APIVersion() == watch.APIVersion })
	if at < 0 {
		return nil, fmt.Errorf("it does not serve %s", watch.APIVersion)
	}
	if watch.Resource != "" && watch.Resource != versions[at].Name {
		return nil, fmt.Errorf("its plural is not %s; give the hook the Resource %q", watch.Resource, versions[at].Name)
	}
	for _, need := range rights.Needs([]hook.Description{description}) {
		if need.APIVersion != watch.APIVersion || need.Kind != watch.Kind {
			continue
		}
		if plural := versions[at].Name; need.AssumedKind().Name != plural {
			return nil, fmt.Errorf("RBAC would name another plural than it has; give the Watch the Resource %q", plural)
		}
		if need.Subresource == "status" && !versions[at].HasStatus() {
			return nil, fmt.Errorf("the hook writes a status, so %s needs subresources: {status: {}}", watch.APIVersion)
		}
	}
	return declared, nil
}

// Of returns the CRD of a kind in any of its versions, or nil.
func (s Set) Of(apiVersion, kind string) memcluster.Object {
	group := schema.FromAPIVersionAndKind(apiVersion, kind).Group
	for _, definition := range s {
		if slices.ContainsFunc(memcluster.KindsOfCRD(definition), func(k memcluster.Kind) bool { return k.MatchesInGroup(group, kind) }) {
			return definition
		}
	}
	return nil
}
