package redact

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Encoders differ in what they escape. So a text is decoded, and not searched for the encodings of each credential.

// maxLayers covers a URL inside a URL, and a quoted error inside a line of JSON.
const maxLayers = 2

// An encoding is read one escape at a time. A width of 0 means that text starts with none.
type encoding struct {
	isIn func(text string) bool
	next func(text string) (plain string, width int)
}

func encodings() []encoding {
	has := func(characters string) func(string) bool {
		return func(text string) bool { return strings.ContainsAny(text, characters) }
	}
	return []encoding{
		{has("%"), nextPercent}, {has("+"), nextInQuery}, {has(`\`), nextBackslash}, {has("&"), nextEntity},
		{hasHex, nextHex},
	}
}

func (r *Redactor) sweepEscaped(text string) string {
	matches := append(r.escapedMatches(text, maxLayers), r.base64URLMatches(text)...)
	// Not slices.SortStableFunc, which would add 12 KB to every hook.
	sort.SliceStable(matches, func(i, j int) bool {
		return cmp.Or(matches[i].start-matches[j].start, matches[j].end-matches[i].end) < 0
	})
	return replaceMatches(text, matches, r.placeholder)
}

// escapedMatches finds the credentials that only a decoding shows.
func (r *Redactor) escapedMatches(text string, layers int) (matches []match) {
	for _, e := range encodings() {
		if !e.isIn(text) {
			continue
		}
		plain, starts := e.decode(text)
		if plain == text {
			continue
		}
		found := slices.Concat(r.clearIndex().matchesIn(plain), r.base64Matches(plain))
		if layers > 1 {
			found = append(found, r.escapedMatches(plain, layers-1)...)
		}
		for _, m := range found {
			start, end := int(starts[m.start]), int(starts[m.end])
			if text[start:end] != plain[m.start:m.end] { // otherwise it is found without this encoding
				matches = append(matches, match{start, end, m.number})
			}
		}
	}
	return matches
}

func (r *Redactor) base64Matches(text string) (matches []match) {
	for start := 0; start < len(text); {
		run := base64Run(text[start:])
		if r.replacementOfRun(run) != "" {
			matches = append(matches, match{start: start, end: start + len(run)})
		}
		start += max(len(run), 1)
	}
	return matches
}

// decode also returns where in text each byte of plain starts, and the end.
func (e encoding) decode(text string) (plain string, starts []int32) {
	decoded := make([]byte, 0, len(text))
	starts = make([]int32, 0, len(text)+1)
	for i := 0; i < len(text); {
		part, width := e.next(text[i:])
		if width == 0 {
			part, width = text[i:i+1], 1
		}
		decoded = append(decoded, part...)
		for range len(part) {
			starts = append(starts, int32(i))
		}
		i += width
	}
	return string(decoded), append(starts, int32(len(text)))
}

func nextPercent(text string) (string, int) {
	if text[0] == '%' {
		if plain, width := nextHex(text[1:]); width > 0 {
			return plain, 1 + width
		}
	}
	return "", 0
}

func nextInQuery(text string) (string, int) {
	if text[0] == '+' {
		return " ", 1
	}
	return nextPercent(text)
}

// nextBackslash reads the escapes of JSON and of Go's %q.
func nextBackslash(text string) (string, int) {
	const surrogatePair = len(`\ud83d\ude00`)
	if len(text) < 2 || text[0] != '\\' {
		return "", 0
	}
	if text[1] == '/' || text[1] == '\'' {
		return text[1:2], 2
	}
	value, isMultibyte, rest, err := strconv.UnquoteChar(text, '"')
	switch {
	case err != nil && len(text) >= surrogatePair && text[1] == 'u' && text[6:8] == `\u`:
		return gjson.Parse(`"` + text[:surrogatePair] + `"`).Str, surrogatePair
	case err != nil:
		return "", 0
	case isMultibyte:
		return string(value), len(text) - len(rest)
	}
	return string([]byte{byte(value)}), len(text) - len(rest)
}

// nextEntity reads the escapes of XML, which are those that an HTML encoder writes.
func nextEntity(text string) (string, int) {
	if text[0] != '&' {
		return "", 0
	}
	name, _, isClosed := strings.Cut(text[1:min(len(text), len("&#x10ffff;"))], ";")
	width := len("&;") + len(name)
	if at := slices.Index([]string{"amp", "lt", "gt", "quot", "apos"}, name); isClosed && at >= 0 {
		return `&<>"'`[at : at+1], width
	}
	digits, isNumber := strings.CutPrefix(name, "#")
	base := 10
	if hexDigits, isHex := strings.CutPrefix(digits, "x"); isHex {
		digits, base = hexDigits, 16
	}
	if code, err := strconv.ParseUint(digits, base, 21); isClosed && isNumber && err == nil {
		return string(rune(code)), width
	}
	return "", 0
}

func hasHex(text string) bool {
	run := 0
	for i := 0; i < len(text) && run < 2*shortestSwept; i++ {
		if run++; hexValue(text[i]) < 0 {
			run = 0
		}
	}
	return run == 2*shortestSwept
}

func nextHex(text string) (string, int) {
	if len(text) < 2 || hexValue(text[0]) < 0 || hexValue(text[1]) < 0 {
		return "", 0
	}
	return string([]byte{byte(hexValue(text[0])<<4 | hexValue(text[1]))}), 2
}

func hexValue(digit byte) int {
	if 'A' <= digit && digit <= 'F' {
		digit += 'a' - 'A'
	}
	return strings.IndexByte("0123456789abcdef", digit)
}

// base64URLMatches looks at the runs that the usual alphabet would take for several.
func (r *Redactor) base64URLMatches(text string) (matches []match) {
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && (text[end] == '-' || text[end] == '_' || (isBase64(text[end]) && text[end] != '+' && text[end] != '/')) {
			end++
		}
		if run := text[start:end]; strings.ContainsAny(run, "-_") && r.sweepEncoded(run) == run {
			if r.replacementOfRun(strings.ReplaceAll(strings.ReplaceAll(run, "-", "+"), "_", "/")) != "" {
				matches = append(matches, match{start: start, end: end})
			}
		}
		start = end
	}
	return matches
}
