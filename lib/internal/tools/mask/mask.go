// Package mask hides credentials in what the tools print. Where credentials sit is decided by the
// policy of package redact, which recordings follow too, and which a hook's description carries.
package mask

import (
	"encoding/json"
	"slices"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/redact"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// Stars stand for a credential.
const Stars = "***"

// A Masker knows where credentials sit, and learns their texts to find them elsewhere.
// A nil Masker shows everything.
type Masker struct {
	redactor      redact.Redactor
	watches       []watch
	values, patch Policies
}

type watch struct {
	protocol.Watched
	kind kube.Kind
}

// New returns a Masker that follows what the hooks declare.
func New(hooks ...*program.Hook) *Masker {
	m := &Masker{redactor: redact.Redactor{Mask: Stars}}
	for _, h := range hooks {
		if !h.Described {
			continue
		}
		for _, watched := range h.Seen() {
			m.watches = append(m.watches, watch{watched, kube.Assume(watched.APIVersion, watched.Kind)})
		}
		m.GuardValues(h.Description.Values, h.Description.PublicValues)
		for _, secret := range h.Secrets {
			m.redactor.LearnText(secret)
		}
	}
	return m
}

// Policies are those of several watches or hooks for one document. The strictest decides.
type Policies []redact.Policy

// Guards reports whether the document may hold credentials.
func (p Policies) Guards() bool { return slices.ContainsFunc(p, redact.Policy.Guards) }

func (p Policies) hides(at []string) bool {
	return slices.ContainsFunc(p, func(policy redact.Policy) bool { return policy.Hides(at) })
}

func (p Policies) keeps(at []string) bool {
	return len(p) > 0 && !slices.ContainsFunc(p, func(policy redact.Policy) bool { return !policy.Keeps(at) })
}

// ForKind returns the policies for a kind, in any of its versions and spellings.
func (m *Masker) ForKind(apiVersion, name string) (policies Policies) {
	if m == nil {
		return nil
	}
	kind := kube.Assume(apiVersion, name)
	for _, w := range m.watches {
		if w.kind.Group == kind.Group && (w.kind.Name == kind.Name || w.Resource == kind.Name) {
			policies = append(policies, redact.ForObjects(apiVersion, name, w.Sensitive, w.Public))
		}
	}
	if len(policies) == 0 {
		return Policies{redact.ForObjects(apiVersion, name, nil, nil)}
	}
	return policies
}

// ForObject returns the policies for an object's kind.
func (m *Masker) ForObject(o kube.Object) Policies {
	return m.ForKind(o.GetAPIVersion(), o.GetKind())
}

// GuardValues declares one hook's values to be credentials, apart from the public ones.
func (m *Masker) GuardValues(used, public [][]string) {
	if len(used) > 0 {
		m.values = append(m.values, redact.ForValues(used, public))
	}
}

// GuardPatch gives the policies of the object that a webhook's patch applies to.
func (m *Masker) GuardPatch(policies Policies) { m.patch = policies }

// ForValues returns the policies that GuardValues has added.
func (m *Masker) ForValues() Policies {
	if m == nil {
		return nil
	}
	return m.values
}

// Learn notes the credentials in a decoded value, which lies at the given keys of its document.
func (m *Masker) Learn(value any, policies Policies, at ...string) {
	if !policies.Guards() {
		return
	}
	document, _ := json.Marshal(value) // it was decoded from JSON
	for _, policy := range policies {
		m.redactor.Learn(string(document), policy, at...)
	}
}

// LearnObject notes an object's credentials, and that its name is none.
func (m *Masker) LearnObject(o kube.Object, policies Policies) {
	m.redactor.Exempt(o.GetName(), o.GetNamespace(), o.GetKind(), o.GetAPIVersion())
	m.Learn(o.Object, policies)
}

// Text hides learnt credentials in a log line or an error.
func (m *Masker) Text(text string) string {
	if m == nil {
		return text
	}
	return m.redactor.Sweep(text)
}
