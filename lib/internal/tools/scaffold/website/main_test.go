package main

import (
	"testing"
	"time"

	"github.com/hookset/hookset/lib/hooktest"
)

const deployment = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: blog, namespace: default}\n"

func TestCRD(t *testing.T) { hooktest.CRD(t, "Website", "crd.yaml") }

func TestWebsiteGetsItsChildren(t *testing.T) {
	result := hooktest.Scenario{State: []string{"testdata/state.yaml"}, Then: []hooktest.Step{
		// No controller runs in a test, so this step reports the Pods.
		{Apply: deployment + "status: {observedGeneration: 1, replicas: 2, updatedReplicas: 2, availableReplicas: 2}"},
		{Apply: deployment + "spec: {template: {spec: {containers: [{name: web, image: wrong, env: [{name: THEIRS, value: kept}]}]}}}"},
		{Advance: time.Hour},
		{Delete: []string{"Website default/blog"}},
	}}.Run(t)

	expect := func(step int, object, path, want string) {
		t.Helper()
		if got := result.After(step).Object(object).Get(path).String(); got != want {
			t.Errorf("after step %d, %s of %s is %q, want %q", step, path, object, got, want)
		}
	}
	expect(0, "Service default/blog", "spec.ports.0.port", "80")
	expect(0, "Website default/blog", "status.conditions.0.status", "False")
	expect(1, "Website default/blog", "status.conditions.0.status", "True")
	expect(2, "Deployment default/blog", "spec.template.spec.containers.0.image", "nginx:1.29")
	expect(2, "Deployment default/blog", `spec.template.spec.containers.0.env.#(name=="THEIRS").value`, "kept")
	if got := result.After(3).Operations(); len(got) > 0 {
		t.Errorf("at rest, the hook asked for %s", got)
	}
	expect(4, "Deployment default/blog", "kind", "")
}
