package redact

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A small alphabet makes credentials overlap, and be starts of each other.
func TestIndexAgreesWithTheStandardReplacer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(length int) string {
		text := make([]byte, length)
		for i := range text {
			text[i] = "a\xff"[random.IntN(2)]
		}
		return string(text)
	}
	for range 500 {
		numbers := map[string]int{}
		for i := range random.IntN(40) {
			numbers[draw(shortestSwept+random.IntN(6))] = i + 1
		}
		var pairs []string
		for _, text := range slices.SortedFunc(maps.Keys(numbers), func(a, b string) int { return len(b) - len(a) }) {
			pairs = append(pairs, text, strconv.Itoa(numbers[text]))
		}
		text := draw(random.IntN(100))
		got := newIndex(numbers, nil).replace(text, strconv.Itoa)
		if want := strings.NewReplacer(pairs...).Replace(text); got != want {
			t.Fatalf("%q with %q gives %q, want %q", text, pairs, got, want)
		}
	}
}

func TestSweep(t *testing.T) {
	const password, other, token, binary = "planted-password", "second!", "a-token-of-some-length", "\xff\xfebinary\x80"
	long := strings.Repeat("wrapped by base64 ", 5)
	var r Redactor
	for _, credential := range []string{password, other, "token: " + token + "\n", binary, long, "short"} {
		r.Learn(`"`+toBase64(credential)+`"`, Policy{Encoded: [][]string{{}}})
	}
	for text, want := range map[string]string{
		"short and harmless":                               "short and harmless",
		"u:" + password + "@host":                          "u:redacted-1@host",
		toBase64(password):                                 toBase64("redacted-1"),
		"Basic " + toBase64("u:"+password) + ".":           "Basic " + toBase64("u:redacted-1") + ".",
		"id" + toBase64(password):                          "id" + toBase64("redacted-1"),
		toBase64(password+"..") + "/" + toBase64(other):    "redacted-0",
		"got " + string([]rune(binary)):                    "got redacted-5",
		toBase64(long)[:76] + "\r\n" + toBase64(long)[76:]: toBase64("redacted-6"),
		"first\n" + toBase64(password) + "\nlast":          "first\n" + toBase64("redacted-1") + "\nlast",
	} {
		if got := r.Sweep(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
	if got := r.Sweep("Bearer " + token + "."); !strings.HasPrefix(got, "Bearer "+Prefix) {
		t.Errorf("a word of a credential gives %q", got)
	}
}
