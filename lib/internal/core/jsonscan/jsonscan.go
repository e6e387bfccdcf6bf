// Package jsonscan walks JSON text once, validating it and bounding its depth on the way.
//
// It exists because gjson reads broken text without complaint, and gjson.Valid has no depth limit
// and cannot say what is wrong. Errors give offsets and never quote the text, which may be secret.
package jsonscan

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// MaxDepth is the deepest nesting of arrays and objects that a Scanner accepts.
const MaxDepth = 1000

// A Scanner is a position in a text. After the first error it stays at the end of the text,
// so callers check once, with Finish.
type Scanner struct {
	text  string
	pos   int
	depth int
	err   error
}

// At returns a Scanner that starts at a byte offset of text.
func At(text string, offset int) *Scanner { return &Scanner{text: text, pos: offset} }

// Check reports why text is not exactly one JSON value.
func Check(text string) error {
	s := At(text, 0)
	s.Skip()
	return s.Finish()
}

// Offset is the position of the next unread byte.
func (s *Scanner) Offset() int { return s.pos }

// Fail stops the scan. The first error wins.
func (s *Scanner) Fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.pos = len(s.text)
}

// Err returns the first error so far.
func (s *Scanner) Err() error { return s.err }

// Finish returns the first error, counting text after the value as one.
func (s *Scanner) Finish() error {
	s.skipSpace()
	if s.pos < len(s.text) {
		s.Fail(fmt.Errorf("more text follows the JSON value at byte %d", s.pos))
	}
	return s.err
}

// Peek skips white space and returns the next byte, or 0 at the end.
func (s *Scanner) Peek() byte {
	text, i := s.text, s.pos
	for i < len(text) {
		c := text[i]
		if c > ' ' || (c != ' ' && c != '\n' && c != '\r' && c != '\t') {
			s.pos = i
			return c
		}
		i++
		// Half of an operator's context is indentation.
		for i+4 <= len(text) && text[i:i+4] == "    " {
			i += 4
		}
	}
	s.pos = i
	return 0
}

func (s *Scanner) skipSpace() { s.Peek() }

// Skip reads one value and returns its text.
func (s *Scanner) Skip() string {
	first := s.Peek()
	start := s.pos
	switch first {
	case '{':
		s.Object(func(string) { s.Skip() })
	case '[':
		s.Array(func() { s.Skip() })
	case '"':
		s.skipString()
	case 't':
		s.skipWord("true")
	case 'f':
		s.skipWord("false")
	case 'n':
		s.skipWord("null")
	default:
		s.skipNumber()
	}
	return s.text[start:s.pos]
}

// Object reads an object. member must read exactly one value each time it is called.
func (s *Scanner) Object(member func(key string)) {
	for more := s.open('{', '}'); more; more = s.next('}') {
		if s.Peek() != '"' {
			s.unexpected()
			return
		}
		start := s.pos
		escaped := s.skipString()
		quoted := s.text[start:s.pos]
		s.skipSpace()
		if !s.accept(':') {
			s.unexpected()
			return
		}
		if escaped {
			member(gjson.Parse(quoted).Str)
		} else {
			member(quoted[1 : len(quoted)-1])
		}
	}
}

// Array reads an array. element must read exactly one value each time it is called.
func (s *Scanner) Array(element func()) {
	for more := s.open('[', ']'); more; more = s.next(']') {
		element()
	}
}

func (s *Scanner) open(opener, closer byte) (more bool) {
	s.skipSpace()
	if !s.accept(opener) {
		s.unexpected()
		return false
	}
	if s.depth >= MaxDepth {
		s.Fail(fmt.Errorf("nested deeper than the limit of %d levels at byte %d", MaxDepth, s.pos))
		return false
	}
	s.skipSpace()
	if s.accept(closer) {
		return false
	}
	s.depth++
	return true
}

func (s *Scanner) next(closer byte) (more bool) {
	s.skipSpace()
	if s.accept(',') {
		return true
	}
	if !s.accept(closer) {
		s.unexpected()
	}
	s.depth--
	return false
}

func (s *Scanner) accept(c byte) bool {
	if s.pos < len(s.text) && s.text[s.pos] == c {
		s.pos++
		return true
	}
	return false
}

func (s *Scanner) acceptOneOf(set string) bool {
	if s.pos < len(s.text) && strings.IndexByte(set, s.text[s.pos]) >= 0 {
		s.pos++
		return true
	}
	return false
}

func (s *Scanner) skipString() (escaped bool) {
	s.pos++
	for {
		text, i := s.text, s.pos
		for i < len(text) && text[i] != '"' && text[i] != '\\' && text[i] >= ' ' {
			i++
		}
		s.pos = i
		if s.accept('"') {
			return escaped
		}
		if !s.accept('\\') || !s.acceptEscape() {
			s.unexpected()
			return false
		}
		escaped = true
	}
}

func (s *Scanner) acceptEscape() bool {
	if !s.accept('u') {
		return s.acceptOneOf(`"\/bfnrt`)
	}
	for range 4 {
		if !s.acceptOneOf("0123456789abcdefABCDEF") {
			return false
		}
	}
	return true
}

func (s *Scanner) skipWord(word string) {
	for i := range len(word) {
		if !s.accept(word[i]) {
			s.unexpected()
			return
		}
	}
}

func (s *Scanner) skipNumber() {
	s.accept('-')
	if !s.accept('0') {
		s.skipDigits()
	}
	if s.accept('.') {
		s.skipDigits()
	}
	if s.acceptOneOf("eE") {
		s.acceptOneOf("+-")
		s.skipDigits()
	}
}

func (s *Scanner) skipDigits() {
	start := s.pos
	for s.pos < len(s.text) && s.text[s.pos]-'0' <= 9 {
		s.pos++
	}
	if s.pos == start {
		s.unexpected()
	}
}

func (s *Scanner) unexpected() {
	switch {
	case s.err != nil:
	case strings.TrimSpace(s.text) == "":
		s.Fail(errors.New("it is empty"))
	case s.pos == len(s.text):
		s.Fail(fmt.Errorf("it is cut off after %d bytes", s.pos))
	default:
		line := 1 + strings.Count(s.text[:s.pos], "\n")
		s.Fail(fmt.Errorf("not JSON at line %d, byte %d (expected UTF-8 JSON without comments)", line, s.pos))
	}
}
