package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/hookset/hookset/lib/hooktest"
)

func TestANewNodeIsLabelledOnce(t *testing.T) {
	result := hooktest.Scenario{Then: []hooktest.Step{
		{Apply: `{apiVersion: v1, kind: Node, metadata: {name: a, labels: {topology.kubernetes.io/zone: west}}}`},
		{Advance: time.Hour}, // brings a resync
	}}.Run(t)

	if got := fmt.Sprint(result.After(1).Operations()); got != "[JQPatch Node a]" {
		t.Errorf("the new Node got %s", got)
	}
	if got := result.After(2).Operations(); len(got) > 0 {
		t.Errorf("the resync asked for %s", got)
	}
}
