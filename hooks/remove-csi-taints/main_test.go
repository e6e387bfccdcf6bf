package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/hooktest"
)

func TestRules(t *testing.T) {
	const key = "node.deckhouse.io/csi-not-bootstrapped"
	const taints = `{key: z, value: "1"}, {key: ` + key + `, effect: NoSchedule}, {key: a}, {key: ` + key + `, effect: NoExecute}`
	const released = `[{"key":"z","value":"1"},{"key":"a"}]`
	csiNode := func(owner, drivers string) string {
		return fmt.Sprintf(`metadata: {name: a, ownerReferences: [%s]}, spec: {drivers: [%s]}`, owner, drivers)
	}
	hooks := []string{hooktest.Build(t, ".")}
	for name, test := range map[string]struct {
		taints, csiNode, setting string
		want                     string // empty: the Node is not written
		waiting                  float64
		warns                    bool
	}{
		"released":           {taints: taints, csiNode: csiNode("{kind: Node, uid: u}", "{name: a}"), want: released},
		"kubelet's, empty":   {taints: taints, csiNode: csiNode("{kind: Node, uid: u}", ""), waiting: 1},
		"no owner, empty":    {taints: taints, csiNode: csiNode("", ""), want: released, warns: true},
		"no CSINode":         {taints: taints, csiNode: `metadata: {name: other}`, waiting: 1},
		"not tainted":        {taints: `{key: a}`, csiNode: csiNode("", "")},
		"earlier Node":       {taints: taints, csiNode: csiNode("{kind: Node, uid: old}", "{name: a}"), waiting: 1},
		"other owner":        {taints: taints, csiNode: csiNode("{kind: Pool, uid: p}", "{name: a}"), want: released},
		"any driver, none":   {taints: taints, csiNode: csiNode("", ""), setting: "HOOKSET_CSI_DRIVERS=*", waiting: 1},
		"any driver, one":    {taints: taints, csiNode: csiNode("", "{name: a}"), setting: "HOOKSET_CSI_DRIVERS=*", want: released},
		"named drivers, one": {taints: taints, csiNode: csiNode("", "{name: a}"), setting: "HOOKSET_CSI_DRIVERS=a,b", waiting: 1},
		"named drivers, all": {taints: taints, csiNode: csiNode("", "{name: b}, {name: a}"), setting: "HOOKSET_CSI_DRIVERS=a, b", want: released},
		"another taint":      {taints: `{key: mine}, {key: a}`, csiNode: csiNode("", "{name: a}"), setting: "HOOKSET_CSI_TAINT=mine", want: `[{"key":"a"}]`},
	} {
		t.Run(name, func(t *testing.T) {
			result := hooktest.Scenario{Hooks: hooks, Settings: []string{test.setting}, Objects: fmt.Sprintf(`
- {apiVersion: v1, kind: Node, metadata: {name: a, uid: u}, spec: {taints: [%s]}}
- {apiVersion: storage.k8s.io/v1, kind: CSINode, %s}`, test.taints, test.csiNode)}.Run(t)
			var got string
			if len(result.Changed()) > 0 {
				got = result.Object("Node a").Get("spec.taints").Raw
			}
			if got != test.want {
				t.Errorf("taints are %s, want %s", got, test.want)
			}
			if waiting, reported := result.Metrics()["hookset_csi_nodes_waiting"]; !reported || waiting != test.waiting {
				t.Errorf("metrics are %v, want %v waiting", result.Metrics(), test.waiting)
			}
			if reason := result.Waiting()["Node a"]; strings.Contains(reason, "CSI") != (test.waiting > 0) {
				t.Errorf("the Node waits for %q, want %v waiting", reason, test.waiting)
			}
			if strings.Contains(result.Log(), "HOOKSET_CSI_DRIVERS") != test.warns {
				t.Errorf("want a warning: %v, got %s", test.warns, result.Log())
			}
		})
	}
}

func TestRecordings(t *testing.T) { hooktest.Replay(t, ".", "testdata/recordings") }
