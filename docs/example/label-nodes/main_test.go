package main

import (
	"testing"

	"github.com/hookset/hookset/lib/hooktest"
)

func TestZoneIsCopied(t *testing.T) {
	result := hooktest.Scenario{Objects: `
apiVersion: v1
kind: Node
metadata: {name: a, labels: {topology.kubernetes.io/zone: west}}`}.Run(t)

	if got := result.Object("Node a").Get(`metadata.labels.example\.com/zone`).Str; got != "west" {
		t.Errorf("got %q", got)
	}
}
