package hook

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Watch is a kubernetes binding: some objects of one kind, and the fields that matter in them.
type Watch struct {
	// Name is the binding's name, unique in the hook.
	Name string

	// APIVersion and Kind must be served by the cluster, or the operator never finishes starting.
	APIVersion, Kind string

	// Resource is the kind's plural in RBAC rules, such as "mice". Empty means the usual English plural.
	Resource string

	// CRD is the YAML of the kind's CustomResourceDefinition, if the kind is the hook's own. hookctl
	// installs it, and hookctl run and hooktest add it to a state that lacks it.
	CRD string

	// CRDLabels are labels that other programs need on the kind's CRD to understand what the hook
	// writes. An empty value means a label that must be absent. hookctl manifests --crds sets them,
	// and hookctl doctor checks which are present.
	CRDLabels map[string]string

	// Namespaces and Names narrow the watch. None means all.
	Namespaces, Names []string

	// LabelSelector and FieldSelector narrow it further. Every rule must hold.
	LabelSelector []LabelRule
	FieldSelector []FieldRule

	// Fields are all that the hook can read besides name, namespace and uid.
	// A change anywhere else in an object causes no run. [FieldsOf] derives them from a struct.
	Fields Fields

	// Unguarded are those of the Fields that [Output.Update] does not compare, because no change is
	// decided from them. An object in which they change all the time could otherwise never be updated.
	Unguarded Fields

	// Sensitive fields hold credentials. Recordings and hookctl hide them, and the object's annotations.
	// A Secret's data counts without being listed.
	// Public fields inside any of those are kept.
	Sensitive, Public Fields

	// SkipUID keeps contexts smaller for objects that are only read. UID and Update then fail the run.
	SkipUID bool

	// Optional reads a snapshot that the context lacks as empty. The operators give every snapshot, so this is
	// for a Watch that a hook has gained after its contexts were recorded or written.
	Optional bool

	// OptionalFields may be missing from a recording, and then read as absent. For any other of the Fields that the
	// recorded hook did not watch, a replay fails.
	OptionalFields Fields

	// SkipWait lets addon-operator go on to Helm before this binding's first run has ended.
	SkipWait bool

	// Exact is for a child's Watch; see [Watch.WithChildren]. In these fields nothing is kept that others
	// have added. That includes the API server's defaults, so a wanted object must spell those out.
	Exact Fields

	features
}

// A LabelRule is one requirement of a label selector.
type LabelRule struct {
	Key string `json:"key"`
	// Operator is In or NotIn, with Values, or Exists or DoesNotExist, without.
	Operator string   `json:"operator"`
	Values   []string `json:"values,omitempty"`
}

// A FieldRule is one requirement of a field selector, which the API server must support for the kind.
type FieldRule struct {
	Field string `json:"field"`
	// Operator is Equals or NotEquals.
	Operator string `json:"operator"`
	Value    string `json:"value"`
}

// Permit returns the permission to use verbs on the watched objects.
func (w Watch) Permit(verbs ...string) Permission {
	return Permission{APIVersion: w.APIVersion, Kind: w.Kind, Resource: w.Resource, Namespaces: w.Namespaces, Names: w.Names, Verbs: verbs}
}

func (w Watch) validate() error {
	if w.Name == "" || w.Kind == "" || w.APIVersion == "" {
		return errors.New("it needs a Name, an APIVersion and a Kind")
	}
	if parts := strings.Split(w.APIVersion, "/"); len(parts) > 2 || slices.Contains(parts, "") {
		return fmt.Errorf("%q is not an API version", w.APIVersion)
	}
	if err := checkResource(w.Resource); err != nil {
		return err
	}
	if slices.Contains(w.Namespaces, "") || slices.Contains(w.Names, "") {
		return errors.New("an empty name or namespace would select everything")
	}
	for _, rule := range w.LabelSelector {
		takesValues := rule.Operator == "In" || rule.Operator == "NotIn"
		known := takesValues || rule.Operator == "Exists" || rule.Operator == "DoesNotExist"
		if rule.Key == "" || !known || takesValues != (len(rule.Values) > 0) {
			return fmt.Errorf("label rule on %q must be In or NotIn with values, or Exists or DoesNotExist without", rule.Key)
		}
	}
	for _, rule := range w.FieldSelector {
		if rule.Field == "" || (rule.Operator != "Equals" && rule.Operator != "NotEquals") {
			return fmt.Errorf("field rule on %q must be Equals or NotEquals", rule.Field)
		}
		if rule.Field == "metadata.name" && len(w.Names) > 0 {
			return errors.New("the operator refuses Names together with a field rule on metadata.name")
		}
	}
	if err := slices.Concat(w.Fields, w.Unguarded, w.Sensitive, w.Public, w.OptionalFields).validate(); err != nil {
		return err
	}
	if len(w.Exact) > 0 && w.narrow == nil {
		return errors.New("only a child's Watch can have Exact fields")
	}
	for _, field := range w.Unguarded {
		if !slices.ContainsFunc(w.Fields, field.equal) || slices.ContainsFunc(identityFields, field.equal) {
			return fmt.Errorf("unguarded field %q must be one of the Fields, and not the name, namespace or uid", field)
		}
	}
	return w.Fields.checkOverlap()
}

// checkResource keeps a wildcard or a subresource out of an RBAC rule.
func checkResource(resource string) error {
	if strings.Trim(resource, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return fmt.Errorf("resource %q must be a plural in lower case, without its group", resource)
	}
	return nil
}
