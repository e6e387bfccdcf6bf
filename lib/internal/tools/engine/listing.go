package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/internal/core/recording"
	"github.com/hookset/hookset/lib/internal/core/redact"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

// Masker returns one that knows the Secrets of a bare context. It is nil for a recording, which has
// placeholders already. watchesSecrets says that values may be drawn from Secrets.
func (r Replay) Masker(ctx context.Context) (m *Masker, watchesSecrets bool) {
	if r.Recorded.Hook != "" && r.Recorded.HookVersion != "" {
		return nil, false
	}
	m = newMasker()
	l := r.Launch
	l.Addon = true // accepts the configs for both operators
	config, err := l.Config(ctx, r.Hook)
	watchesSecrets = err != nil
	for _, b := range config.OnKubernetesEvents {
		if !redact.IsSecret(b.Monitor.ApiVersion, b.Monitor.Kind) {
			continue
		}
		watchesSecrets = true
		for _, item := range r.itemsOf(b.BindingName) {
			m.redactor.Exempt(item.Get("object.metadata.name").Str, item.Get("filterResult.metadata.name").Str)
			m.redactor.Learn(cmp.Or(item.Get("object.data").Raw, "null"), redact.Policy{Encoded: [][]string{{}}})
			// A filter may give any shape.
			m.redactor.Learn(cmp.Or(item.Get("filterResult").Raw, "null"), redact.Policy{Encoded: [][]string{{}}, Public: [][]string{{"metadata"}}})
		}
	}
	return m, watchesSecrets
}

// subject returns the object that an operation creates, or else a stub of the one that it names.
func subject(entry map[string]any) memcluster.Object {
	o := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": entry["apiVersion"], "kind": entry["kind"],
		"metadata": map[string]any{"name": entry["name"], "namespace": entry["namespace"]},
	}}
	switch object := entry["object"].(type) {
	case map[string]any:
		o.Object = object
	case string:
		o.Object = nil
		_ = yaml.Unmarshal([]byte(object), &o.Object) // broken text names no object, and fails when applied
	}
	return o
}

// target names what an operation or a values step acts on, as in "JQPatch Node a" or "add /a/b".
func target(entry map[string]any) string {
	if entry["op"] != nil {
		return fmt.Sprint(entry["op"], " ", entry["path"])
	}
	return fmt.Sprint(entry["operation"], " ", memcluster.KeyOf(subject(entry)))
}

// guardJoints are where the filter of an Update reads best when broken.
var guardJoints = regexp.MustCompile(` (and|then) (\(try |\(\[)`)

// Listing writes outputs for people to read.
func Listing(o recording.Outputs, m *Masker, maskValues bool) string {
	text := m.listWrites(o.Writes, maskValues)
	if o.Withheld != nil {
		text += "Withheld (" + o.Withheld.Reason + "):\n" + indent(m.listWrites(o.Withheld.Writes, maskValues))
	}
	var metrics strings.Builder
	for _, raw := range o.Metrics {
		metric, labels := gjson.ParseBytes(raw), map[string]string{}
		for key, value := range metric.Get("labels").Map() {
			labels[key] = value.String()
		}
		if metric.Get("action").Str != "expire" {
			metrics.WriteString(m.Text(series(metric.Get("name").Str, labels)) + " " + metric.Get("[value,set,add].0").Raw + "\n")
		}
	}
	return text + section("Metrics", metrics.String())
}

func (m *Masker) listWrites(w recording.Writes, maskValues bool) string {
	var operations, steps strings.Builder
	for _, raw := range w.Operations {
		entry := decodeEntry(raw)
		operations.WriteString(target(entry) + "\n" + indent(m.operationDetails(entry)))
	}
	for _, raw := range w.ValuesPatch {
		entry := decodeEntry(raw)
		steps.WriteString(target(entry) + "\n")
		if entry["op"] == "add" {
			steps.WriteString(indent(YAML(m.hide(entry, nil, "", func(string, any) bool { return maskValues })["value"])))
		}
	}
	return section("Operations", operations.String()) + section("Values patch", steps.String())
}

func section(title, body string) string {
	if body == "" {
		return title + ": none\n"
	}
	return title + ":\n" + indent(body)
}

func indent(body string) string {
	var text strings.Builder
	for line := range strings.Lines(body) {
		text.WriteString("  " + strings.TrimSuffix(line, "\n") + "\n")
	}
	return text.String()
}

func (m *Masker) operationDetails(entry map[string]any) string {
	about := subject(entry)
	secret := m != nil && redact.ForKind(about.GetAPIVersion(), about.GetKind()).Guards()
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(entry)) {
		document, isDocument := entry[key].(map[string]any)
		filter, isText := entry[key].(string)
		switch {
		case slices.Contains([]string{"operation", "apiVersion", "kind", "namespace", "name"}, key):
		case key == "object":
			text.WriteString(YAML(m.hide(about.Object, nil, "", objectRule(about))))
		case isDocument:
			text.WriteString(YAML(map[string]any{key: m.hide(document, nil, "", objectRule(about))}))
		case secret && (key == "jqFilter" || strings.HasSuffix(key, "Patch")):
			text.WriteString(key + ": " + mask + "\n")
		case key == "jqFilter" && isText:
			text.WriteString(guardJoints.ReplaceAllString(m.Text(filter), "\n$1 $2") + "\n")
		default:
			text.WriteString(YAML(m.hide(map[string]any{key: entry[key]}, nil, "", objectRule(about))))
		}
	}
	return text.String()
}
