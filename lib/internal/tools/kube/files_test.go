package kube

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	nodeA = `{"apiVersion":"v1","kind":"Node","metadata":{"labels":{"day":"2026-01-02"},"name":"a"}}`
	nodeB = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"b"}}`

	twoNodes = "# nodes\n---\napiVersion: v1\nkind: Node\nmetadata:\n  name: a # first\n  labels:\n    day: 2026-01-02\n--- # empty\n---\n" + nodeB + "\n...\n"
)

func load(stdin string, paths ...string) (string, error) {
	sources, err := ReadObjects(strings.NewReader(stdin), paths...)
	cluster := NewState(nil)
	if err == nil {
		err = cluster.Load(sources)
	}
	encoded, _ := json.Marshal(cluster.Objects.Sorted())
	return string(encoded), err
}

func TestEveryFormGivesTheSameObjects(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(twoNodes, "\n", "\r\n"))
	for name, text := range map[string]string{
		"documents":        twoNodes,
		"Windows":          "\ufeff" + strings.ReplaceAll(twoNodes, "\n", "\r\n"),
		"PowerShell":       utf16,
		"JSON List":        `{"kind":"List","items":[` + nodeA + "," + nodeB + "]}",
		"YAML List":        "kind: List\nitems:\n- " + nodeA + "\n- " + nodeB + "\n---\nkind: List\nitems:\n",
		"NodeList":         `{"apiVersion":"v1","kind":"NodeList","items":[` + nodeA + `,{"metadata":{"name":"b"}}]}`,
		"array":            "[" + nodeA + "," + nodeB + "]",
		"JSON lines":       nodeA + "\n" + nodeB + "\n",
		"repeated":         nodeA + nodeB + nodeA,
		"JSON with a null": nodeA + "\nnull\n" + nodeB,
		"lower-case kind":  strings.ReplaceAll(twoNodes, "Node", "node"),
		"anchor and merge": "- &a " + nodeA + "\n- {<<: *a, metadata: {name: b}}",
	} {
		if got, err := load(text, Stdin); err != nil || got != "["+nodeA+","+nodeB+"]" {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

// YAML has no surrogate pairs, which is how Python writes an emoji.
func TestEveryFormOfJSONIsReadAsJSON(t *testing.T) {
	const node = `{"apiVersion":"v1","kind":"Node","metadata":{"annotations":{"mood":"\ud83d\ude00"},"name":"a"}}`
	for _, text := range []string{node, "[" + node + "]", "\ufeff[]\r\n[" + node + "]", `{"kind":"List","items":[` + node + "]}"} {
		if got, err := load(text, Stdin); err != nil || !strings.Contains(got, "\U0001F600") {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
}

func TestFolder(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"a.YAML": nodeA, "sub/b.json": nodeB, "README.md": "[", ".git/c.yaml": "["} {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	if got, err := load("", dir); err != nil || got != "["+nodeA+","+nodeB+"]" {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := load("", t.TempDir()); err == nil {
		t.Error("an empty folder was taken for an empty cluster")
	}
}

func TestErrorsNameTheDocumentAndTheCause(t *testing.T) {
	node := func(rest string) string { return "apiVersion: v1\nkind: Node\nmetadata: {name: c}\n" + rest }
	for text, cause := range map[string]string{
		"a: [":                              "line 3",
		"text":                              "not a Kubernetes object",
		node(node("")):                      "already defined",
		"apiVersion: v1\nKind: Node":        "kind is missing",
		node("spec: {providerId: x}"):       `case-sensitive: strict decoding error: unknown field "spec.providerId"`,
		node("spec: {providerID: 7}"):       "spec.providerID holds a number where a string belongs",
		node("x: *hunter2"):                 "line 6: yaml: a value starts with *",
		node("x: !!int hunter2"):            "cannot decode a value as a !!int",
		node("x: {{ hunter2 }}"):            "outside quotes",
		node("x: &hunter2 [*hunter2]"):      "contains itself",
		node("x: .inf"):                     "not finite",
		strings.Replace(nodeA, "02", "", 1): "also in standard input, document 1",
		node("x: " + strings.Repeat("[", 300) + strings.Repeat("]", 300)):                         "limit of 200 levels",
		"{apiVersion: v1, kind: Nod, metadata: {name: c}}":                                        "not part of Kubernetes",
		"{apiVersion: storage.k8s.io/v1beta1, kind: CSINode, metadata: {name: c}}":                "removed in Kubernetes 1.22",
		"{apiVersion: a.b/v1, kind: X, metadata: {name: c, labels: {a: true}}}":                   "metadata.labels holds a bool",
		"{apiVersion: v1, kind: Secret, metadata: {name: c}, data: {a: hunter2!}}":                "base64",
		"{apiVersion: v1, kind: Secret, metadata: {name: c}, stringData: {a: [hunter2]}}":         "stringData holds a",
		"{kind: List, items: [" + nodeB + ", {apiVersion: v1, kind: Node, metadata: {name: 1}}]}": "item 2: metadata.name",
	} {
		_, err := load(nodeA+"\n---\n"+text, Stdin)
		if err == nil || !strings.HasPrefix(err.Error(), "standard input, document 2") || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\nwant %q, got %v", text, cause, err)
		}
	}
	if _, err := load(node("spec: {fromANewerKubernetes: 1}"), Stdin); err != nil {
		t.Error(err)
	}
}

func TestAliasesExpandUpToALimit(t *testing.T) {
	long := "apiVersion: v1\nkind: Node\nmetadata: {name: c}\nx: &a " + strings.Repeat("x", 1<<20) + "\n"
	aliases := func(anchor string, count int) string { return "[" + strings.Repeat("*"+anchor+",", count) + "]\n" }
	if _, err := ReadObjects(strings.NewReader(long+"y: "+aliases("a", 31)), Stdin); err != nil {
		t.Error(err)
	}
	for name, text := range map[string]string{
		"many":         long + "y: " + aliases("a", 3000),
		"nested":       long + "y: &b " + aliases("a", 6) + "z: " + aliases("b", 6),
		"in documents": long + strings.Repeat("---\n{apiVersion: v1, kind: Node, metadata: {name: d}, y: *a}\n", 40),
	} {
		if _, err := ReadObjects(strings.NewReader(text), Stdin); err == nil || !strings.Contains(err.Error(), "limit of 32 MiB") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
