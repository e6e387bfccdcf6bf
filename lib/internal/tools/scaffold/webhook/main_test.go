package main

import (
	"fmt"
	"testing"

	"github.com/hookset/hookset/lib/hooktest"
)

func pod(name, image string) hooktest.Step {
	const manifest = `{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: shop}, spec: {containers: [{name: web, image: %q}]}}`
	return hooktest.Step{Apply: fmt.Sprintf(manifest, name, image)}
}

func TestPodsAreCheckedAndGetAMemoryRequest(t *testing.T) {
	result := hooktest.Scenario{
		State: []string{"testdata/state.yaml"},
		Then:  []hooktest.Step{pod("own", "registry.example.com/web:latest"), pod("foreign", "elsewhere.example.com/web:1")},
	}.Run(t)

	if got := result.Object("Pod shop/own").Get("spec.containers.0.resources.requests.memory").Str; got != "64Mi" {
		t.Errorf("the memory request is %q", got)
	}
	if got := fmt.Sprint(result.Warnings()); got != "[Pod shop/own: container web has the tag latest]" {
		t.Errorf("the warnings are %s", got)
	}
	if got := fmt.Sprint(result.Denials()); got != "[Pod shop/foreign: container web must have an image from registry.example.com/]" {
		t.Errorf("the denials are %s", got)
	}
}
