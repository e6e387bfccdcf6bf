package program

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

const mice = `# mice
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: mice.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Mouse, plural: mice}
  versions: [{name: v1, served: true, subresources: {status: {}}}]
`

func describe(definition, resource string) *Hook {
	permit := func(subresource string) protocol.Permission {
		return protocol.Permission{APIVersion: "example.com/v1", Kind: "Mouse", Resource: resource, Subresource: subresource, Verbs: []string{"update"}}
	}
	return &Hook{Description: protocol.Description{
		Name: "a", Writes: []protocol.Permission{permit("status")},
		Watches: []protocol.Watched{{Binding: "mice", Permission: permit(""), CRD: definition}},
	}}
}

func TestCRDIsReadAsUsersSaveIt(t *testing.T) {
	saved := "\ufeff---\r\n" + strings.ReplaceAll(mice, "\n", "\r\n") + "---\r\n---\r\n" + strings.NewReplacer("mice", "cats", "Mouse", "Cat").Replace(mice)
	set, err := DeclaredCRDs(describe(mice, "mice"), describe(saved, "mice"))
	if err != nil || len(set) != 1 || set[0].GetName() != "mice.example.com" {
		t.Errorf("got %v and %v", set, err)
	}
}

func TestCRDThatWouldFailInAClusterIsRefused(t *testing.T) {
	with := func(old, replacement string) *Hook {
		return describe(strings.Replace(mice, old, replacement, 1), "mice")
	}
	for cause, hooks := range map[string][]*Hook{
		"does not define the kind Mouse":  {with("Mouse", "Rat")},
		"does not serve example.com/v1":   {with("name: v1", "name: v2")},
		"needs subresources":              {with(", subresources: {status: {}}", "")},
		`the Resource "mice"`:             {describe(mice, "")},
		"is no CustomResourceDefinition":  {with("# mice", "{apiVersion: v1, kind: Node, metadata: {name: a}}\n---")},
		"another CRD for Mouse than an e": {describe(mice, "mice"), with("Namespaced", "Cluster")},
	} {
		if _, err := DeclaredCRDs(hooks...); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
