package main

import (
	"fmt"
	"testing"

	"github.com/hookset/hookset/lib/hooktest"
)

func TestZoneIsCopied(t *testing.T) {
	result := hooktest.Scenario{State: []string{"testdata/state.yaml"}}.Run(t)

	if got := result.Object("Node a").Get(`metadata.labels.example\.com/zone`).Str; got != "west" {
		t.Errorf("the label is %q", got)
	}
	if got := fmt.Sprint(result.Operations()); got != "[JQPatch Node a]" {
		t.Errorf("the hook asked for %s", got)
	}
}
