package names

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func FuzzRulesAreThoseOfKubernetes(f *testing.F) {
	long := strings.Repeat("a", 63)
	for _, seed := range []string{
		"", "a", "A", "1a", "a-b", "-a", "a-", "a_b", "a.b", "a..b", ".a", "a/b", "A/b", "a/B.c", "/a", "a/", "a/b/c", "a b", "é", "a\n",
		long, long + "a", long + "a.b", "a/" + long + "a", strings.Repeat(long+".", 4) + "a",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		agree := func(rule string, ours func(string) (string, error), theirs []string) {
			if _, err := ours(text); (err == nil) != (len(theirs) == 0) {
				t.Errorf("%s %q: we say %v, Kubernetes says %v", rule, text, err, theirs)
			}
		}
		agree("namespace", Namespace, validation.IsDNS1123Label(text))
		agree("subdomain", Subdomain, validation.IsDNS1123Subdomain(text))
		agree("kind", Kind, validation.IsDNS1035Label(strings.ToLower(text)))
		agree("key", Key, validation.IsQualifiedName(text))
		agree("value", LabelValue, validation.IsValidLabelValue(text))
	})
}
