// Package crdgen makes a CustomResourceDefinition from a Go type with kubebuilder's markers, through controller-tools.
//
// controller-gen itself takes only types that embed those of k8s.io/apimachinery, which would make a hook much larger.
package crdgen

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/controller-tools/pkg/markers"
	"sigs.k8s.io/yaml"
)

// Generate returns the YAML for a type of the package in a folder, and the files of that package.
func Generate(dir, kind string) (_ []byte, sources []string, _ error) {
	roots, err := loader.LoadRootsWithConfig(&packages.Config{Dir: dir}, ".")
	if err != nil {
		return nil, nil, err
	}
	if len(roots) != 1 {
		return nil, nil, fmt.Errorf("%s is not one Go package", dir)
	}
	root := roots[0]
	parser, err := newParser()
	if err != nil {
		return nil, nil, err
	}
	parser.NeedPackage(root)
	if err := errorsOf(root); err != nil {
		return nil, nil, err
	}
	version := parser.GroupVersions[root]
	switch {
	case parser.Types[crd.TypeIdent{Package: root, Name: kind}] == nil:
		return nil, nil, fmt.Errorf("package %s has no type %s", root.PkgPath, kind)
	case version.Group == "" || version.Version == "main":
		return nil, nil, errors.New("the comment above the package clause needs the markers +groupName=example.com and +versionName=v1")
	}
	groupKind := version.WithKind(kind).GroupKind()
	parser.NeedCRDFor(groupKind, nil)
	if err := errors.Join(errorsOf(root), checkMarkers(root, parser.Collector.Registry)); err != nil {
		return nil, nil, err
	}
	definition := parser.CustomResourceDefinitions[groupKind]
	for _, version := range definition.Spec.Versions {
		complete(version)
	}
	text, err := yaml.Marshal(map[string]any{
		"apiVersion": definition.APIVersion, "kind": definition.Kind, "metadata": definition.ObjectMeta, "spec": definition.Spec,
	})
	return text, root.GoFiles, err
}

func newParser() (*crd.Parser, error) {
	var generator crd.Generator
	parser := &crd.Parser{
		Collector: &markers.Collector{Registry: &markers.Registry{}},
		Checker:   &loader.TypeChecker{NodeFilters: []loader.NodeFilter{generator.CheckFilter()}},
		// As for hook.FieldsOf.
		IgnoreUnexportedFields: true,
	}
	crd.AddKnownTypes(parser)
	// These stand in for metav1.Time and runtime.RawExtension.
	knownType := func(name string, schema apiextensions.JSONSchemaProps) crd.PackageOverride {
		return func(p *crd.Parser, pkg *loader.Package) {
			p.Schemata[crd.TypeIdent{Package: pkg, Name: name}] = schema
			p.AddPackage(pkg)
		}
	}
	parser.PackageOverrides["time"] = knownType("Time", timeSchema)
	parser.PackageOverrides["encoding/json"] = knownType("RawMessage", apiextensions.JSONSchemaProps{XPreserveUnknownFields: new(true)})
	return parser, generator.RegisterMarkers(parser.Collector.Registry)
}

// errorsOf leaves out type errors, as controller-gen does, since only a part of each package is checked.
func errorsOf(root *loader.Package) (err error) {
	for pkg := range packages.Postorder([]*packages.Package{root.Package}) {
		for _, failure := range pkg.Errors {
			if failure.Kind != packages.TypeError {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

// checkMarkers finds a misspelt marker, which controller-tools passes over, so that the CRD would lack a rule.
func checkMarkers(root *loader.Package, registry *markers.Registry) (err error) {
	ofOtherGenerators := []string{"object", "rbac", "webhook", "scaffold", "ac"}
	for _, file := range root.Syntax {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				marker := strings.TrimSpace(strings.TrimPrefix(comment.Text, "//"))
				rest, isKubebuilders := strings.CutPrefix(marker, "+kubebuilder:")
				generator, _, _ := strings.Cut(rest, ":")
				isKnown := slices.ContainsFunc([]markers.TargetType{markers.DescribesPackage, markers.DescribesType, markers.DescribesField},
					func(target markers.TargetType) bool { return registry.Lookup(marker, target) != nil })
				if isKubebuilders && !isKnown && !slices.Contains(ofOtherGenerators, generator) {
					err = errors.Join(err, fmt.Errorf("%s: unknown marker %s", root.Fset.Position(comment.Pos()), marker))
				}
			}
		}
	}
	return err
}

// rawMessages makes an object of each json.RawMessage, which controller-tools takes for a list, as it does any slice.
type rawMessages struct{}

func (v rawMessages) Visit(schema *apiextensions.JSONSchemaProps) crd.SchemaVisitor {
	if schema != nil && schema.Type == "array" && schema.Items == nil && schema.XPreserveUnknownFields != nil {
		schema.Type = "object"
	}
	return v
}

var (
	textSchema = apiextensions.JSONSchemaProps{Type: "string"}
	timeSchema = apiextensions.JSONSchemaProps{Type: "string", Format: "date-time"}
)

// complete adds what the library writes, and what the API server has for every kind.
func complete(version apiextensions.CustomResourceDefinitionVersion) {
	schema := version.Schema.OpenAPIV3Schema
	crd.EditSchema(schema, rawMessages{})
	properties := map[string]apiextensions.JSONSchemaProps{}
	maps.Copy(properties, schema.Properties)
	properties["apiVersion"] = textSchema
	properties["kind"] = textSchema
	properties["metadata"] = apiextensions.JSONSchemaProps{Type: "object"} // the type may name some of it, for hook.Decode
	schema.Properties = properties
	schema.Required = slices.DeleteFunc(schema.Required, func(key string) bool { return key == "metadata" })
	if version.Subresources == nil || version.Subresources.Status == nil {
		return
	}
	// The server drops the status of a new object, so no object could be created if it were required.
	schema.Required = slices.DeleteFunc(schema.Required, func(key string) bool { return key == "status" })
	status := properties["status"]
	status.Type = "object"
	if status.Properties == nil {
		status.Properties = map[string]apiextensions.JSONSchemaProps{}
	}
	if declared := status.Properties["conditions"].Type; declared == "" || declared == "array" {
		status.Properties["conditions"] = conditionsSchema()
		// A failure or a pause writes the conditions alone.
		status.Required = nil
	}
	properties["status"] = status
}

func conditionsSchema() apiextensions.JSONSchemaProps {
	return apiextensions.JSONSchemaProps{
		Type: "array", XListType: new("map"), XListMapKeys: []string{"type"},
		Items: &apiextensions.JSONSchemaPropsOrArray{Schema: &apiextensions.JSONSchemaProps{
			Type:     "object",
			Required: []string{"lastTransitionTime", "message", "reason", "status", "type"},
			Properties: map[string]apiextensions.JSONSchemaProps{
				"type":               textSchema,
				"status":             {Type: "string", Enum: []apiextensions.JSON{{Raw: []byte(`"True"`)}, {Raw: []byte(`"False"`)}, {Raw: []byte(`"Unknown"`)}}},
				"reason":             textSchema,
				"message":            {Type: "string", MaxLength: new(int64(32768))},
				"observedGeneration": {Type: "integer", Format: "int64"},
				"lastTransitionTime": timeSchema,
			},
		}},
	}
}
