package hook

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/numbers"
	"github.com/hookset/hookset/lib/internal/core/overlay"
)

// A manifest is a wanted child.
type manifest struct {
	ref   Ref
	kind  overlay.Kind
	watch *Watch
	// content is all that is kept up, with the library's label and annotation.
	content map[string]any
	// hasLargeInteger is set if not every operator can write it.
	hasLargeInteger bool
	// isOnce is set by Once.
	isOnce bool
}

// readManifest aborts at a mistake that most likely lies in the hook's code, and returns one in an owner's values.
func readManifest(object any, owner parent, hook string, kinds []*snapshot) (manifest, error) {
	once, isOnce := object.(createdOnce)
	if isOnce {
		object = once.object
	}
	parsed := gjson.Parse(encode(object))
	metadata := member(parsed, "metadata")
	ref := Ref{
		member(parsed, "apiVersion").Str, member(parsed, "kind").Str,
		cmp.Or(member(metadata, "namespace").Str, owner.ref.Namespace), cmp.Or(member(metadata, "name").Str, owner.ref.Name),
	}
	kinds = slices.DeleteFunc(slices.Clone(kinds), func(kind *snapshot) bool { return !kind.watch.isOfKind(ref) })
	if len(kinds) == 0 {
		abort("a wanted object has the apiVersion %q and the kind %q, for which there is no child's Watch", ref.APIVersion, ref.Kind)
	}
	if namespaces := kinds[0].watch.Namespaces; ref.Namespace == "" && len(namespaces) == 1 {
		ref.Namespace = namespaces[0]
	}
	m := manifest{ref: ref, kind: overlay.KindOf(ref.APIVersion, ref.Kind), hasLargeInteger: numbers.AnyLarge(parsed.Raw), isOnce: isOnce}
	if err := m.readContent(parsed); err != nil {
		return m, err
	}
	labels := overlay.Members(m.content, "metadata", "labels")
	labels[ownerLabel] = hook
	at := slices.IndexFunc(kinds, func(kind *snapshot) bool { return kind.watch.selects(ref, labels) })
	switch {
	case ref.Name == "":
		return m, fmt.Errorf("a wanted %s has no name", ref.Kind)
	case owner.ref.Namespace != "" && m.kind.IsClusterScoped():
		return m, fmt.Errorf("%s %s is cluster-scoped, so the namespaced %s cannot own it", ref.Kind, ref.Name, owner.ref)
	case ref.Namespace != "" && m.kind.IsClusterScoped():
		return m, fmt.Errorf("%s has a namespace, but its kind is cluster-scoped", ref)
	case owner.ref.Namespace != "" && ref.Namespace != owner.ref.Namespace:
		return m, fmt.Errorf("%s is outside the namespace of its owner %s, so Kubernetes would delete it", ref, owner.ref)
	case at < 0:
		return m, fmt.Errorf("binding %q would not see %s, because of its namespace, name or labels", kinds[0].watch.Name, ref)
	}
	m.checkWatched(kinds[at])
	m.watch = &kinds[at].watch
	return m, nil
}

func (m *manifest) isSecret() bool { return m.ref.APIVersion == "v1" && m.ref.Kind == "Secret" }

func (m *manifest) readContent(parsed gjson.Result) error {
	if err := m.checkTexts(parsed); err != nil {
		return err
	}
	m.content = m.kind.Clean(decoded(parsed).(map[string]any)) // it has a kind, so it is an object
	for _, key := range []string{"apiVersion", "kind", "status"} {
		delete(m.content, key)
	}
	metadata := overlay.Members(m.content, "metadata")
	delete(metadata, "name")
	delete(metadata, "namespace")
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if key != "labels" && key != "annotations" {
			abort("%s has metadata.%s, but a wanted object may have only a name, a namespace, labels and annotations there", m.ref, key)
		}
	}
	if !m.isSecret() {
		return nil
	}
	m.content["type"] = cmp.Or[any](m.content["type"], "Opaque")
	for key, value := range overlay.Members(m.content, "stringData") {
		overlay.Members(m.content, "data")[key] = base64.StdEncoding.EncodeToString([]byte(value.(string)))
	}
	delete(m.content, "stringData")
	return nil
}

// checkTexts covers the fields that the library reads or adds to, in which a value of another type would be lost.
func (m *manifest) checkTexts(parsed gjson.Result) error {
	isText := func(value gjson.Result) bool { return value.Type == gjson.String || value.Type == gjson.Null }
	checkMap := func(parent gjson.Result, field string) error {
		entries := member(parent, field)
		if entries.Type != gjson.Null && !entries.IsObject() {
			return fmt.Errorf("%s of %s is not an object", field, m.ref)
		}
		for key, value := range entries.ForEach {
			if key.Exists() && !isText(value) {
				return fmt.Errorf("key %q in the %s of %s is not a string", key.Str, field, m.ref)
			}
		}
		return nil
	}
	metadata := member(parsed, "metadata")
	if !isText(member(metadata, "name")) || !isText(member(metadata, "namespace")) || (metadata.Type != gjson.Null && !metadata.IsObject()) {
		return fmt.Errorf("the metadata of a wanted %s must be an object whose name and namespace are strings", m.ref.Kind)
	}
	err := cmp.Or(checkMap(metadata, "labels"), checkMap(metadata, "annotations"))
	if isConfigMapOrSecret(m.ref) {
		err = cmp.Or(err, checkMap(parsed, "data"), checkMap(parsed, "binaryData"), checkMap(parsed, "stringData"))
	}
	return err
}

func (m *manifest) checkWatched(kind *snapshot) {
	for _, key := range slices.Sorted(maps.Keys(m.content)) {
		if key != "metadata" && kind.slot(Field(key)) < 0 {
			abort("%s has the field %q, which must be in the Fields of binding %q", m.ref, key, kind.watch.Name)
		}
	}
}

// addOutline notes what is set, apart from the fields whose owner is known without a note.
func (m *manifest) addOutline() {
	overlay.Remove(m.content, "metadata", "annotations", outlineAnnotation)
	overlay.Remove(m.content, originField().keys...)
	outline := m.kind.Outline(m.content)
	overlay.Remove(outline, "metadata", "labels", ownerLabel)
	for _, field := range m.watch.Exact {
		overlay.Remove(outline, field.keys...)
	}
	if m.isSecret() {
		delete(outline, "type")
	}
	if len(outline) > 0 {
		overlay.Members(m.content, "metadata", "annotations")[outlineAnnotation] = encode(outline)
	}
}

func (w *Watch) isOfKind(ref Ref) bool { return w.APIVersion == ref.APIVersion && w.Kind == ref.Kind }

func (w Watch) selects(ref Ref, labels map[string]any) bool {
	allows := func(list []string, name string) bool { return len(list) == 0 || slices.Contains(list, name) }
	for _, rule := range w.LabelSelector {
		value, present := labels[rule.Key].(string)
		negated := rule.Operator == "NotIn" || rule.Operator == "DoesNotExist"
		if matches := present && allows(rule.Values, value); matches == negated {
			return false
		}
	}
	return allows(w.Namespaces, ref.Namespace) && allows(w.Names, ref.Name)
}

type ownerReference struct {
	objectReference
	Controller         bool `json:"controller"`
	BlockOwnerDeletion bool `json:"blockOwnerDeletion"`
}

func (p parent) reference() ownerReference {
	return ownerReference{objectReference{APIVersion: p.ref.APIVersion, Kind: p.ref.Kind, Name: p.ref.Name, UID: p.uid}, true, true}
}

type newObject struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Namespace       string           `json:"namespace,omitempty"`
		Name            string           `json:"name"`
		Labels          any              `json:"labels"`
		Annotations     any              `json:"annotations,omitempty"`
		OwnerReferences []ownerReference `json:"ownerReferences,omitempty"`
	} `json:"metadata"`
	Type any `json:"type,omitempty"`
}

// toCreate writes the fields in the order in which people read a manifest.
func (m *manifest) toCreate(owner parent) json.RawMessage {
	head := newObject{APIVersion: m.ref.APIVersion, Kind: m.ref.Kind, Type: m.content["type"]}
	metadata := overlay.Members(m.content, "metadata")
	head.Metadata.Namespace = m.ref.Namespace
	head.Metadata.Name = m.ref.Name
	head.Metadata.Labels = metadata["labels"]
	head.Metadata.Annotations = metadata["annotations"]
	if owner.uid != "" {
		head.Metadata.OwnerReferences = []ownerReference{owner.reference()}
	}
	document := encode(head)
	for _, key := range slices.Sorted(maps.Keys(m.content)) {
		if key != "metadata" && key != "type" {
			document = setRaw(document, []string{key}, encode(m.content[key]))
		}
	}
	return json.RawMessage(document)
}
