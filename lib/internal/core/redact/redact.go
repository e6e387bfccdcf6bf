// Package redact replaces credentials in JSON by placeholders.
//
// Equal credentials get equal placeholders, and keys, structure and types stay, also inside a
// Secret's entries. So a hook decides from a redacted input as it did from the real one.
package redact

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/jsonscan"
)

// Prefix starts every placeholder for a text.
const Prefix = "redacted-"

const (
	// A shorter text, such as "aws", would match all over ordinary fields.
	shortestSwept = 6
	// A word this long in a larger credential, such as a kubeconfig, may be a token by itself.
	shortestWord = 16
)

// A Redactor first learns the credentials of all inputs, and then replaces them anywhere.
// The zero value is ready to use.
type Redactor struct {
	// Mask, if set, stands in for every numbered placeholder of a text.
	Mask string

	texts   map[string]int
	numbers map[float64]int
	exempt  map[string]bool // not searched for in other fields
	names   map[string]bool // not searched in
	sweeper func() *strings.Replacer
}

// Learn notes the credentials in a document.
func (r *Redactor) Learn(document string, policy Policy) {
	if r.texts == nil {
		r.texts, r.numbers = map[string]int{}, map[float64]int{}
	}
	r.sweeper = sync.OnceValue(r.newSweeper)
	if policy.Guards() {
		(&pass{Redactor: r, policy: policy, learning: true}).document(document, nil)
	}
}

// Exempt declares a name, such as an object's, to be no secret outside sensitive fields. It stays
// whole there even if a part of it, such as a cluster's name, is also in a Secret.
func (r *Redactor) Exempt(names ...string) {
	if r.names == nil {
		r.names = map[string]bool{}
	}
	for _, name := range names {
		r.names[name] = true
		r.exemptText(name)
	}
}

func (r *Redactor) exemptText(text string) {
	if r.exempt == nil {
		r.exempt = map[string]bool{}
	}
	r.exempt[text] = true
	r.sweeper = sync.OnceValue(r.newSweeper)
}

// Apply returns a document, which lies at the given keys of an object, as compact JSON without
// credentials. It is not exact if a sensitive field held something that was never learnt.
func (r *Redactor) Apply(document string, policy Policy, at ...string) (redacted string, exact bool) {
	p := &pass{Redactor: r, policy: policy}
	redacted = p.document(document, slices.Clip(at))
	return redacted, !p.inexact
}

// Sweep replaces learnt credentials inside a text, in clear or in base64. It is safe for concurrent use.
func (r *Redactor) Sweep(text string) string {
	if len(r.texts) == 0 {
		return text
	}
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		if swept := r.sweeper().Replace(string(decoded)); swept != string(decoded) {
			return toBase64(swept)
		}
	}
	return r.sweeper().Replace(text)
}

func (r *Redactor) newSweeper() *strings.Replacer {
	// Earlier pairs win, so a credential goes before any that is a part of it.
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	var pairs []string
	for _, text := range slices.SortedFunc(maps.Keys(r.texts), longestFirst) {
		if len(text) >= shortestSwept && !r.exempt[text] {
			placeholder := r.placeholder(r.texts[text])
			pairs = append(pairs, text, placeholder, toBase64(text), cmp.Or(r.Mask, toBase64(placeholder)))
			// Binary data that has been through JSON has U+FFFD for each invalid byte.
			if !utf8.ValidString(text) {
				pairs = append(pairs, string([]rune(text)), placeholder)
			}
		}
	}
	return strings.NewReplacer(pairs...)
}

func (r *Redactor) placeholder(number int) string { return cmp.Or(r.Mask, Prefix+strconv.Itoa(number)) }

func toBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// A pass walks one document.
type pass struct {
	*Redactor
	policy            Policy
	learning, inexact bool
}

func (p *pass) document(document string, at []string) string {
	return string(rewrite(nil, jsonscan.At(document, 0), at, func(at []string, leaf gjson.Result) string {
		switch class := p.policy.classify(at); {
		case class == encoded && leaf.Type == gjson.String:
			return quote(p.entry(leaf.Str))
		case class == encoded || class == sensitive:
			return p.credential(nil, leaf)
		case p.learning && class == public:
			p.exemptText(leaf.Str)
		case !p.learning && leaf.Type == gjson.String && class != verbatim && !p.names[leaf.Str]:
			if swept := p.Sweep(leaf.Str); swept != leaf.Str {
				return quote(swept)
			}
		}
		return leaf.Raw
	}))
}

// entry redacts one entry of a Secret's data.
func (p *pass) entry(text string) string {
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return p.text(text) // not base64 either, so a hook fails as it did
	}
	content := string(decoded)
	if s := jsonscan.At(content, 0); strings.IndexByte(`{["`, s.Peek()) >= 0 && jsonscan.Check(content) == nil {
		if p.learning {
			p.text(content)
		}
		return toBase64(string(rewrite(nil, s, nil, p.credential)))
	}
	return toBase64(p.text(content))
}

func (p *pass) credential(_ []string, leaf gjson.Result) string {
	switch leaf.Type {
	case gjson.String:
		return quote(p.text(leaf.Str))
	case gjson.Number:
		return strconv.Itoa(numberFor(p, p.numbers, leaf.Num))
	}
	return leaf.Raw
}

func (p *pass) text(text string) string {
	if text == "" {
		return ""
	}
	placeholder := p.placeholder(numberFor(p, p.texts, text))
	if p.learning {
		numberFor(p, p.texts, strings.TrimSpace(text))
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"',{}[]=`, r) }) {
			if len(word) >= shortestWord {
				numberFor(p, p.texts, word)
			}
		}
	}
	return placeholder
}

// numberFor returns 0 for a credential that was never learnt.
func numberFor[K comparable](p *pass, known map[K]int, credential K) int {
	if known[credential] == 0 && p.learning {
		known[credential] = len(known) + 1
	}
	p.inexact = p.inexact || known[credential] == 0
	return known[credential]
}

// rewrite copies the next value compactly, with each scalar as replace gives it.
func rewrite(dst []byte, s *jsonscan.Scanner, at []string, replace func(at []string, leaf gjson.Result) string) []byte {
	first := s.Peek()
	if first != '{' && first != '[' {
		return append(dst, replace(at, gjson.Parse(s.Skip()))...)
	}
	dst = append(dst, first)
	opened := len(dst)
	separate := func() {
		if len(dst) > opened {
			dst = append(dst, ',')
		}
	}
	if first == '[' {
		s.Array(func() { separate(); dst = rewrite(dst, s, at, replace) })
		return append(dst, ']')
	}
	s.Object(func(key string) {
		separate()
		dst = rewrite(append(gjson.AppendJSONString(dst, key), ':'), s, append(at, key), replace)
	})
	return append(dst, '}')
}

func quote(text string) string { return string(gjson.AppendJSONString(nil, text)) }
