package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookset/hookset/lib/internal/core/plural"
	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/names"
)

// An Admission is a [Webhook] that sees writes before the API server stores them. It needs Mutate,
// Validate or both. The API server calls all mutating webhooks in turn, and then all validating ones.
type Admission struct {
	// Name is a domain that no other webhook of the operator has, such as "images.example.com".
	// The bindings are "mutate." and "validate." followed by it, and a denied client sees that name.
	Name string

	// Rules say which requests are sent. One of them must match.
	Rules []Rule

	// Namespaces narrow the requests. None means all but kube-system and the operator's own, in which
	// writes must go on while the operator is down. AllNamespaces takes those two in as well.
	// Neither has an effect on kinds outside namespaces, such as Nodes.
	Namespaces    []string
	AllNamespaces bool

	// NamespaceSelector narrows them by the labels of the object's Namespace, and LabelSelector by the
	// object's own. Whoever may write an object can change its labels, and so escape a LabelSelector.
	NamespaceSelector, LabelSelector []LabelRule

	// Fields are all that can be read of [Request.Object] and [Request.OldObject], as in a [Watch].
	Fields Fields

	// Sensitive and Public are as in a [Watch].
	Sensitive, Public Fields

	// Snapshots are the watches that the functions may give to [Input.Snapshot]. They need not be among
	// the job's Watches. Each is written out and read again for every request, so keep them small.
	//
	// Until the operator has listed them, a request that reads one is treated as if the operator were down.
	Snapshots []Watch

	// Timeout is how long the API server waits: whole seconds from 1 to 30. Zero means 10 seconds.
	// A run that takes longer is ended.
	Timeout time.Duration

	// FailOpen lets a request pass if the operator is down or late, or if a function fails.
	// Otherwise the request is then refused.
	//
	// A failure includes an object that is nested too deeply to read, a panic in any goroutine, and a call of
	// log.Fatal or os.Exit. To outlive those, the hook runs its functions in a second process. The operator
	// still denies the request if the first one fails, in an init function or in Setup, or is killed, and if
	// the API server refuses an operation of the [Verdict].
	FailOpen bool

	// Mutate may change the object of a create or an update. It has no other effect.
	Mutate func(*Input, Request, *Mutation) error

	// Validate allows the request, unless it calls [Verdict.Deny]. An error is no denial, but a failure
	// whose cause only the operator's log has.
	Validate func(*Input, Request, *Verdict) error
}

// A Rule names requests on one kind. The API server converts those for its other versions to APIVersion.
type Rule struct {
	APIVersion, Kind string
	// Resource is the kind's plural, as in a [Watch]. With a wrong one, the webhook is never called.
	Resource string
	// Subresource, such as "status" or "exec", takes the place of the object itself.
	Subresource string
	// Operations are OpCreate and OpUpdate if none are given.
	Operations []Operation
}

// An Operation is what a request does.
type Operation string

// A patch counts as OpUpdate. OpConnect is for subresources such as "exec".
const (
	OpCreate  Operation = "CREATE"
	OpUpdate  Operation = "UPDATE"
	OpDelete  Operation = "DELETE"
	OpConnect Operation = "CONNECT"
)

func (ad Admission) bind(j *Job, settings Settings) error {
	if settings.disabled {
		return nil
	}
	if err := ad.validate(); err != nil {
		return fmt.Errorf("webhook %q: %w", ad.Name, err)
	}
	for _, watch := range ad.Snapshots {
		if !slices.ContainsFunc(j.Watches, func(other Watch) bool { return other.Name == watch.Name }) {
			watch.passive = true
			j.Watches = append(j.Watches, watch)
		}
		j.needsStart = true
	}
	binding := admissionBinding{Admission: ad, settings: settings}
	if ad.Validate != nil {
		if err := j.addBinding(binding); err != nil {
			return err
		}
	}
	if ad.Mutate == nil {
		return nil
	}
	binding.mutates = true
	if len(binding.rules()) == 0 {
		return fmt.Errorf("webhook %q: it has Mutate, but no rule for OpCreate or OpUpdate", ad.Name)
	}
	return j.addBinding(binding)
}

func (ad Admission) validate() error {
	if _, err := names.Subdomain(validatePrefix + ad.Name); err != nil || !strings.Contains(ad.Name, ".") {
		return errors.New("its Name must be a domain in lower case, such as images.example.com")
	}
	switch {
	case ad.Mutate == nil && ad.Validate == nil:
		return errors.New("it needs Mutate or Validate")
	case len(ad.Rules) == 0:
		return errors.New("it has no Rules, so it would never be called")
	case ad.Timeout < 0 || ad.Timeout > 30*time.Second || ad.Timeout%time.Second != 0:
		return errors.New("its Timeout must be whole seconds from 1 to 30")
	case ad.AllNamespaces && len(ad.Namespaces) > 0:
		return errors.New("it has both Namespaces and AllNamespaces")
	}
	for _, rule := range ad.Rules {
		if err := cmp.Or(rule.validate(), ad.watchOf(rule).validate()); err != nil {
			return err
		}
	}
	return nil
}

func (r Rule) validate() error {
	if _, err := names.Kind(r.Kind); err != nil || r.APIVersion == "" || strings.Contains(r.APIVersion, "*") || !isWord(r.Subresource) {
		return errors.New("each rule needs one APIVersion and one Kind, and at most one Subresource")
	}
	for _, operation := range r.Operations {
		if !slices.Contains([]Operation{OpCreate, OpUpdate, OpDelete, OpConnect}, operation) {
			return fmt.Errorf("operation %q is not one of OpCreate, OpUpdate, OpDelete and OpConnect", operation)
		}
	}
	return nil
}

// watchOf lends a rule's objects what a Watch has: its checks, its fields and its credentials.
func (ad Admission) watchOf(rule Rule) Watch {
	return Watch{
		Name: ad.Name, APIVersion: rule.APIVersion, Kind: rule.Kind, Resource: cmp.Or(rule.Resource, plural.Of(rule.Kind)),
		Namespaces: ad.Namespaces, LabelSelector: slices.Concat(ad.LabelSelector, ad.NamespaceSelector),
		Fields: ad.Fields, Sensitive: ad.Sensitive, Public: ad.Public,
	}
}

const validatePrefix, mutatePrefix = "validate.", "mutate."

// An admissionBinding is one of the two halves of an Admission.
type admissionBinding struct {
	Admission
	settings Settings
	mutates  bool
}

func (b admissionBinding) bindingName() string {
	if b.mutates {
		return mutatePrefix + b.Name
	}
	return validatePrefix + b.Name
}

func (b admissionBinding) contextType() string {
	if b.mutates {
		return protocol.Mutating
	}
	return protocol.Validating
}

// failsOpen includes a dry run, which must refuse nothing.
func (b admissionBinding) failsOpen() bool { return b.FailOpen || b.settings.dryRun }

// rules have their operations spelt out. Only a create and an update have an object to mutate.
func (b admissionBinding) rules() (rules []Rule) {
	for _, rule := range b.Rules {
		given := rule.Operations
		rule.Operations = nil
		for _, operation := range []Operation{OpCreate, OpUpdate, OpDelete, OpConnect} {
			isWrite := operation == OpCreate || operation == OpUpdate
			isGiven := slices.Contains(given, operation) || (len(given) == 0 && isWrite)
			if isGiven && (isWrite || !b.mutates) {
				rule.Operations = append(rule.Operations, operation)
			}
		}
		if len(rule.Operations) > 0 {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (b admissionBinding) configure(config *bindingConfig, job Job) {
	encoded := json.RawMessage(encode(b.config(job)))
	if b.mutates {
		config.Mutating = append(config.Mutating, encoded)
	} else {
		config.Validating = append(config.Validating, encoded)
	}
}

func (b admissionBinding) describe() (all []protocol.Reviewed) {
	for _, rule := range b.rules() {
		reviewed := protocol.Reviewed{Type: b.contextType(), Watched: b.watchOf(rule).describe()}
		reviewed.Binding = b.bindingName()
		reviewed.Subresource = rule.Subresource
		for _, operation := range rule.Operations {
			reviewed.Verbs = append(reviewed.Verbs, string(operation))
		}
		all = append(all, reviewed)
	}
	return all
}
