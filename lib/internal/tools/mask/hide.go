package mask

import "reflect"

// A View is a decoded value that is about to be printed.
type View struct {
	Value any
	// At are the keys at which Value lies in its document.
	At       []string
	Policies Policies
	// Other is the same value before or after the change, if there is one. As in kubectl diff, a
	// hidden scalar that differs from it gets the Suffix, so that the change still shows.
	Other  any
	Suffix string
	// TrustUnchanged leaves an ordinary field that equals Other as it is, even if it has the text of
	// a credential. No hook has put that text there, and a mask would give the credential away.
	TrustUnchanged bool
}

// Hide returns a copy of the value with Stars for its credentials.
func (m *Masker) Hide(v View) any {
	if m == nil {
		return v.Value
	}
	switch container := v.Value.(type) {
	case map[string]any:
		others, _ := v.Other.(map[string]any)
		copied := make(map[string]any, len(container))
		for key, member := range container {
			inner := v.inner(member, others[key])
			inner.At = append(inner.At, key)
			copied[key] = m.Hide(inner)
		}
		return copied
	case []any:
		others, _ := v.Other.([]any)
		copied := make([]any, len(container))
		for i, element := range container {
			var other any
			if i < len(others) {
				other = others[i]
			}
			copied[i] = m.Hide(v.inner(element, other))
		}
		return copied
	default:
		return m.hideScalar(v)
	}
}

func (v View) inner(value, other any) View {
	v.Value = value
	v.Other = other
	return v
}

func (m *Masker) hideScalar(v View) any {
	changed := !reflect.DeepEqual(v.Value, v.Other)
	hidden := Stars
	if v.Value == nil || !v.Policies.hides(v.At) {
		text, _ := v.Value.(string)
		if (v.TrustUnchanged && !changed) || v.Policies.keeps(v.At) {
			return v.Value
		}
		hidden = m.Text(text)
		if hidden == text {
			return v.Value
		}
	}
	if changed && v.Other != nil {
		return hidden + v.Suffix
	}
	return hidden
}
