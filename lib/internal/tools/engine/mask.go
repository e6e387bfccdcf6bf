package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hookset/hookset/lib/internal/core/redact"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

const mask = "***"

var (
	// These find the credentials in a Kubermatic spec, whose other fields a diff should show.
	credentialKey = regexp.MustCompile(`(?i)password|secret|token|credential|keys?$`)
	urlPassword   = regexp.MustCompile(`://[^/\s]*:[^/\s]*@`)

	pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")
)

// A Masker hides credentials in what is printed. A nil Masker shows them.
type Masker struct{ redactor redact.Redactor }

func newMasker() *Masker { return &Masker{redact.Redactor{Mask: mask}} }

// Masker returns one that knows every Secret that there was at the start or is now.
func (r *Result) Masker() *Masker {
	m := newMasker()
	for _, cluster := range append(slices.Collect(maps.Values(r.Seeds)), r.Cluster) {
		objects := cluster.Objects()
		for _, change := range cluster.Changes() {
			objects = append(objects, change.Before)
		}
		for _, o := range objects {
			if o != nil {
				m.learnObject(o)
			}
		}
	}
	return m
}

func (m *Masker) learnObject(o memcluster.Object) {
	m.redactor.Exempt(o.GetName(), o.GetNamespace())
	if IsSecret(o) {
		m.learn(o.Object["data"], redact.Policy{Encoded: [][]string{{}}})
		m.learn(o.Object["stringData"], redact.Everything)
	}
}

func (m *Masker) learn(value any, policy redact.Policy) {
	if document, err := json.Marshal(value); err == nil {
		m.redactor.Learn(string(document), policy)
	}
}

// Text hides known credentials in a log line or an error.
func (m *Masker) Text(text string) string {
	if m == nil {
		return text
	}
	return m.redactor.Sweep(text)
}

// Objects returns the content of a cluster's objects, fit to print.
func (m *Masker) Objects(cluster *memcluster.Cluster) []map[string]any {
	initial := map[memcluster.Object]map[string]any{}
	for _, change := range cluster.Changes() {
		initial[change.After] = content(change.Before)
	}
	printable := []map[string]any{}
	for _, o := range cluster.Objects() {
		before, changed := initial[o]
		if !changed {
			before = o.Object
		}
		printable = append(printable, m.hide(o.Object, before, "", objectRule(o)))
	}
	return printable
}

// IsSecret reports whether an object is a Secret.
func IsSecret(o memcluster.Object) bool { return redact.IsSecret(o.GetAPIVersion(), o.GetKind()) }

// A rule says whether the scalar at a JSON pointer is a credential.
type rule func(pointer string, value any) bool

func objectRule(o memcluster.Object) rule {
	secret, kubermatic := IsSecret(o), redact.IsKubermatic(o.GetAPIVersion())
	return func(pointer string, value any) bool {
		switch {
		case (secret || kubermatic) && strings.HasSuffix(pointer, "/annotations/kubectl.kubernetes.io~1last-applied-configuration"):
			return true
		case secret:
			return strings.HasPrefix(pointer, "/data") || strings.HasPrefix(pointer, "/stringData")
		case kubermatic && strings.HasPrefix(pointer, "/spec/"):
			return credentialKey.MatchString(pointer) || urlPassword.MatchString(fmt.Sprint(value))
		}
		return false
	}
}

func (m *Masker) valuesRule(v *values) rule {
	return func(pointer string, value any) bool {
		for ; pointer != ""; pointer = pointer[:strings.LastIndexByte(pointer, '/')] {
			if v.secret[pointer] {
				return true
			}
		}
		text, _ := value.(string)
		return m.Text(text) != text
	}
}

// hide masks a document's credentials, and known Secret data in each scalar that differs from its
// counterpart in other. As in kubectl diff, such a scalar gets the suffix, so the change still shows.
func (m *Masker) hide(document, other map[string]any, suffix string, isCredential rule) map[string]any {
	if m == nil || document == nil {
		return document
	}
	var walk func(value, counterpart any, pointer string) any
	walk = func(value, counterpart any, pointer string) any {
		switch container := value.(type) {
		case map[string]any:
			copied := make(map[string]any, len(container))
			counterparts, _ := counterpart.(map[string]any)
			for key, member := range container {
				copied[key] = walk(member, counterparts[key], pointer+"/"+pointerEscaper.Replace(key))
			}
			return copied
		case []any:
			copied := make([]any, len(container))
			counterparts, _ := counterpart.([]any)
			counterparts = append(slices.Clip(counterparts), make([]any, max(0, len(container)-len(counterparts)))...)
			for i, element := range container {
				copied[i] = walk(element, counterparts[i], pointer+"/"+strconv.Itoa(i))
			}
			return copied
		}
		hidden, differs := mask, !reflect.DeepEqual(value, counterpart)
		if !isCredential(pointer, value) {
			text, _ := value.(string)
			if !differs || m.Text(text) == text {
				return value
			}
			hidden = m.Text(text)
		}
		if counterpart != nil && differs {
			hidden += suffix
		}
		return hidden
	}
	return walk(document, other, "").(map[string]any)
}
