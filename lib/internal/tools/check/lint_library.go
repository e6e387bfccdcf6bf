package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/kube/spelling"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// This file has the checks for hooks on the library.

func lintJob(job protocol.Description) []finding {
	// A Blocking job is meant to hold up the others.
	if job.Queue == "main" && !job.Blocking {
		return []finding{{false, "the Job's Queue is main, so its runs hold up the other hooks there; leave the Queue out"}}
	}
	return nil
}

// lintFields finds a watched field that the API server prunes, so that the hook never sees it.
func lintFields(h *program.Hook) (findings []finding) {
	definitions, err := program.DeclaredCRDs(h)
	if err != nil {
		return []finding{{false, err.Error()}}
	}
	for _, watch := range h.Seen() {
		schema := schemaOf(definitions.Of(watch.APIVersion, watch.Kind), watch.APIVersion)
		for _, keys := range watch.Fields {
			isForAnyChild := slices.ContainsFunc(watch.ChildFields, func(field []string) bool { return slices.Equal(field, keys) })
			if schema == nil || slices.Contains([]string{"apiVersion", "kind", "metadata"}, keys[0]) || isForAnyChild {
				continue
			}
			if lack := lackOf(schema, keys); lack != "" {
				findings = append(findings, finding{false, fmt.Sprintf("binding %q watches %s, but the CRD of %s %s", watch.Binding, strings.Join(keys, "."), watch.Kind, lack)})
			}
		}
	}
	return findings
}

func schemaOf(definition kube.Object, apiVersion string) map[string]any {
	if definition == nil {
		return nil
	}
	versions, _, _ := unstructured.NestedSlice(definition.Object, "spec", "versions")
	for _, version := range versions {
		if fields, _ := version.(map[string]any); strings.HasSuffix(apiVersion, fmt.Sprint("/", fields["name"])) {
			schema, _, _ := unstructured.NestedMap(fields, "schema", "openAPIV3Schema")
			return schema
		}
	}
	return nil
}

// lackOf returns "" if the schema lets an object have the field.
func lackOf(schema map[string]any, keys []string) string {
	for _, key := range keys {
		properties, _ := schema["properties"].(map[string]any)
		inner, isDeclared := properties[key].(map[string]any)
		if !isDeclared {
			inner, isDeclared = schema["additionalProperties"].(map[string]any)
		}
		isEmbedded := schema["x-kubernetes-embedded-resource"] == true && slices.Contains([]string{"apiVersion", "kind", "metadata"}, key)
		switch {
		case isEmbedded || (!isDeclared && (schema["x-kubernetes-preserve-unknown-fields"] == true || schema["additionalProperties"] == true)):
			return ""
		case !isDeclared:
			lack := fmt.Sprintf("lacks %q, so the API server drops it", key)
			if meant := spelling.Meant(key, slices.Sorted(maps.Keys(properties))); meant != "" {
				lack += fmt.Sprintf("; did you mean %q?", meant)
			}
			return lack
		}
		schema = inner
	}
	return ""
}
