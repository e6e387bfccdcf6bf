package crdgen

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

const source = `// +groupName=example.com
// +versionName=v1beta1
package main

import (
	"encoding/json"
	"time"
)

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Policy struct {
	Metadata metadata 'json:"metadata"'
	Spec     spec     'json:"spec"'
	Status   status   'json:"status"'
}

type metadata struct {
	Labels map[string]string 'json:"labels"'
}

type spec struct {
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	Count    int32             'json:"count,omitempty"'
	Template json.RawMessage   'json:"template"'
	More     []json.RawMessage 'json:"more,omitempty"'
	cached   string
}

type status struct {
	Since time.Time 'json:"since"'
}
`

func generate(t *testing.T, kind, old, replacement string) ([]byte, error) {
	dir := t.TempDir()
	text := strings.ReplaceAll(strings.Replace(source, old, replacement, 1), "'", "`")
	tooltest.Equal(t, errors.Join(
		os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.com/a\n\ngo 1.26\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "types.go"), []byte(text), 0o600)), "<nil>")
	generated, _, err := Generate(dir, kind)
	return generated, err
}

func TestTheSchemaFitsWhatTheLibraryReadsAndWrites(t *testing.T) {
	generated, err := generate(t, "Policy", "", "")
	tooltest.Equal(t, err, "<nil>")
	converted, err := yaml.YAMLToJSON(generated)
	tooltest.Equal(t, err, "<nil>")
	tooltest.Equal(t, gjson.GetBytes(converted, "[metadata.name,spec.versions.#.name]"), `["policies.example.com",["v1beta1"]]`)
	schema := gjson.GetBytes(converted, "spec.versions.0.schema.openAPIV3Schema")
	const anyObject = `{"type":"object","x-kubernetes-preserve-unknown-fields":true}`
	for path, want := range map[string]string{
		"required":                   `["spec"]`,
		"properties.metadata":        `{"type":"object"}`,
		"properties.spec.properties": `{"count":{"default":3,"format":"int32","minimum":1,"type":"integer"},"more":{"items":` + anyObject + `,"type":"array"},"template":` + anyObject + "}",
		"properties.status.required": "",
		"properties.status.properties.[since.format,conditions.x-kubernetes-list-type]": `["date-time","map"]`,
	} {
		tooltest.Equal(t, schema.Get(path).Raw, want)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, mistake := range []struct{ kind, old, replacement, want string }{
		{"policy", "", "", "has no type policy"},
		{"Policy", "// +groupName=example.com", "", "needs the markers +groupName"},
		{"Policy", "// +versionName=v1beta1", "", "needs the markers +groupName"},
		{"Policy", "Minimum", "Minimun", "types.go:24:2: unknown marker +kubebuilder:validation:Minimun=1"},
		{"Policy", "Minimum=1", "Minimum=one", "types.go:24:"},
		{"Policy", "'json:\"since\"'", "", "without JSON tag"},
	} {
		if _, err := generate(t, mistake.kind, mistake.old, mistake.replacement); err == nil || !strings.Contains(err.Error(), mistake.want) {
			t.Errorf("%+v: got %v", mistake, err)
		}
	}
}
