package manual

import (
	"slices"
	"strings"
	"testing"
)

func TestOutputBelongsOnlyToTheBlockJustAbove(t *testing.T) {
	page := strings.ReplaceAll("# One\n\n~sh\n# a comment\na\n~\n\n~text\nA\n~\n\n## Two\n\n~sh\nb\n~\n\nWords.\n\n~text\nB\n~\n", "~", "```")
	want := []Block{{"One", "sh", "# a comment\na\n", "A\n"}, {"Two", "sh", "b\n", ""}, {"Two", "text", "B\n", ""}}
	if got := parse(page); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyDotsStandForOtherText(t *testing.T) {
	const printed = "a.b\nsha256:12\nc\n"
	for output, want := range map[string]bool{
		printed:                true,
		"...\nc\n":             true,
		"a.b\nsha256:...\nc\n": true,
		"...\na.b\n...\n":      true,
		"":                     false,
		"a.b\nc\n":             false,
		"...\nsha256:12\n":     false,
		"...\nc\n...\na.b\n":   false,
		"a...c\n":              false,
		"...\nsha256:..\nc\n":  false,
	} {
		if got := (Block{Output: output}).shows(printed); got != want {
			t.Errorf("%q: got %v", output, got)
		}
	}
}
