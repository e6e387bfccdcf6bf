package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

var (
	childSeed   = flag.Uint64("children.seed", 1, "the seed of TestChildEndsAsANewCopy")
	childStates = flag.Int("children.states", 8, "how many states each child of TestChildEndsAsANewCopy goes through")
)

// A sequence is one child on its way through random states.
type sequence struct {
	chooser
	template       any
	ref            hook.Ref
	earlier, state map[string]any
	// newCopy is what the API server makes of the state in a new object.
	newCopy map[string]any
}

func TestChildEndsAsANewCopy(t *testing.T) {
	const childrenOfEachKind = 4
	c, op := startTenants(t)
	var choices struct{ Kinds []any }
	programs.Must(t, yaml.Unmarshal([]byte(programs.ReadFile(t, filepath.Join("testdata", "choices.yaml"))), &choices))
	random := rand.New(rand.NewPCG(*childSeed, 0))
	var sequences []*sequence
	for i, template := range slices.Repeat(choices.Kinds, childrenOfEachKind) {
		sequences = append(sequences, &sequence{template: template, chooser: chooser{random, fmt.Sprint("child-", i), map[string][]int{}}})
	}

	owner := tenant("all")
	c.Create(owner, "spec: {}")
	for step := 0; step < *childStates && !t.Failed(); step++ {
		var children []any
		for _, s := range sequences {
			s.advance(t, c)
			children = append(children, s.state)
		}
		c.Patch(owner, jsonOf(t, map[string]any{"spec": map[string]any{"children": children}}))
		c.Await(owner, "status.conditions.0.observedGeneration", c.Get(owner).Get("metadata.generation").Raw)
		asked := operationsThatLast(op)
		for _, s := range sequences {
			live, _ := c.Get(s.ref).Value().(map[string]any)
			difference := cmp.Diff(s.comparable(t, s.newCopy), s.comparable(t, live))
			if difference != "" || slices.Contains(asked, s.ref.Name) {
				t.Errorf("state %d: %s is written for ever, or differs from a new copy (-)\n%s\nfrom %s\n  to %s", step, s.ref, difference, jsonOf(t, s.earlier), jsonOf(t, s.state))
			}
		}
		expectEqual(t, asked, "[]")
	}
}

// operationsThatLast waits for the hook to rest, and otherwise names the objects that it goes on writing.
func operationsThatLast(op *testoperator.Operator) (names []string) {
	var operations string
	for range 10 {
		if operations = op.NextOperations(programs.Bundle); operations == "" {
			return nil
		}
	}
	for line := range strings.Lines(operations) {
		names = append(names, gjson.Get(line, "[name,object.metadata.name].0").Str)
	}
	return names
}

// advance draws until the API server accepts a state, in a dry run under another name.
func (s *sequence) advance(t *testing.T, c *testcluster.Cluster) {
	s.earlier = s.state
	for attempt := 1; ; attempt++ {
		wanted := &unstructured.Unstructured{Object: s.draw(s.template, "").(map[string]any)}
		if wanted.GetName() == "" {
			wanted.SetName(s.name)
		}
		if !slices.Contains([]string{"ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition", "Namespace", "PersistentVolume", "StorageClass"}, wanted.GetKind()) {
			wanted.SetNamespace("default")
		}
		s.state = wanted.Object
		s.ref = hook.Ref{APIVersion: wanted.GetAPIVersion(), Kind: wanted.GetKind(), Namespace: wanted.GetNamespace(), Name: wanted.GetName()}

		renamed := &unstructured.Unstructured{}
		programs.Must(t, renamed.UnmarshalJSON([]byte(strings.ReplaceAll(jsonOf(t, s.state), s.name, s.name+"-new"))))
		options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}
		created, err := c.Resource(s.ref).Create(t.Context(), renamed, options)
		if err == nil {
			s.newCopy = created.Object
			return
		}
		if !apierrors.IsInvalid(err) || attempt == 100 {
			t.Fatalf("%s: %v", s.ref, err)
		}
	}
}

// comparable leaves out the library's marks, and what the server allocates or counts.
func (s *sequence) comparable(t *testing.T, object map[string]any) (rest map[string]any) {
	text := strings.ReplaceAll(jsonOf(t, object), s.name+"-new", s.name)
	if uid := gjson.Get(text, "metadata.uid").Str; uid != "" {
		text = strings.ReplaceAll(text, uid, "UID") // a Job's selector holds it
	}
	programs.Must(t, json.Unmarshal([]byte(text), &rest))
	if rest == nil {
		return nil
	}
	kept := map[string]any{}
	for _, field := range []string{"labels", "annotations"} {
		members, _, _ := unstructured.NestedMap(rest, "metadata", field)
		for key, value := range members {
			if !strings.HasPrefix(key, "hookset.io/") && key != "deprecated.daemonset.template.generation" {
				kept[field+" "+key] = value
			}
		}
	}
	rest["metadata"] = kept
	delete(rest, "status")
	if spec, _ := rest["spec"].(map[string]any); s.ref.Kind == "Service" {
		dropAllocated(spec)
	}
	// The server fills this in only for a strategy without a type, and it means the same as none.
	if gjson.Get(text, "spec.updateStrategy.rollingUpdate").Raw == `{"partition":0}` {
		unstructured.RemoveNestedField(rest, "spec", "updateStrategy", "rollingUpdate")
	}
	return rest
}

func dropAllocated(service map[string]any) {
	if service["clusterIP"] != "None" {
		delete(service, "clusterIP")
		delete(service, "clusterIPs")
	}
	delete(service, "healthCheckNodePort")
	ports, _ := service["ports"].([]any)
	for _, port := range ports {
		delete(port.(map[string]any), "nodePort")
	}
}

func jsonOf(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	programs.Must(t, err)
	return string(text)
}
