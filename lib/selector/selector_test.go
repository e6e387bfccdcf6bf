package selector

import (
	"math/rand/v2"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

// agree reports whether text is a selector, and fails unless Kubernetes reads it the same way.
func agree(t *testing.T, text, value string) bool {
	ours, err := Parse(text)
	theirs, theirErr := labels.Parse(text)
	// Kubernetes takes a NUL for the end of the text, and refuses some lists with two commas in a row.
	if strings.Contains(text, "\x00") || (theirErr != nil && strings.Contains(strings.Join(strings.Fields(text), ""), ",,")) {
		return false
	}
	if (err == nil) != (theirErr == nil) {
		t.Fatalf("%q: we say %v, Kubernetes says %v", text, err, theirErr)
	}
	if err != nil {
		return false
	}
	all := labels.Set{}
	for _, key := range ours.Keys() {
		all[key] = value
	}
	requirements, _ := theirs.Requirements()
	for _, requirement := range requirements {
		if !all.Has(requirement.Key()) {
			t.Fatalf("%q: Keys lacks %s", text, requirement.Key())
		}
	}
	for _, set := range []labels.Set{{}, {"a": value}, all} {
		matches := ours.MatchesLabels(func(key string) (string, bool) { return set[key], set.Has(key) })
		if matches != theirs.Matches(set) {
			t.Fatalf("%q on %v: we say %v", text, set, matches)
		}
	}
	return true
}

func TestRandomSelectorsAreReadAsKubernetesDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	tokens := []string{"a", "a", "b", "x.io/a", "1", "2", " ", "in", " in (", " notin (", "(", ")", ")", ",", "=", "==", "!=", "!", ">", "<", "-", "\t"}
	valid := 0
	for range 100_000 {
		text := ""
		for range 1 + random.IntN(6) {
			text += tokens[random.IntN(len(tokens))]
		}
		if agree(t, text, []string{"", "a", "1", "2"}[random.IntN(4)]) {
			valid++
		}
	}
	if valid < 5000 {
		t.Errorf("only %d selectors were valid", valid)
	}
}

func FuzzSelectorsAreReadAsKubernetesDoes(f *testing.F) {
	for _, seed := range []string{"", "a", "!a, b", "node.deckhouse.io/type!=CloudEphemeral", "a in (b, c),d notin()", "a>1,a<3", "in in (in)", "a=,b"} {
		f.Add(seed, "b")
		f.Add(seed, "2")
	}
	f.Fuzz(func(t *testing.T, text, value string) { agree(t, text, value) })
}
