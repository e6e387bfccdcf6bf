package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

var capture = flag.Bool("capture", false, "rewrite tests/recorded from the real operators")

// differsEachTime matches uids, times and resource versions.
var differsEachTime = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:]+Z|"resourceVersion": ?"\d+"`)

// keep saves the first run whose context holds marker, or checks that the saved one is still true.
func keep(t *testing.T, op *testoperator.Operator, hook, name, marker string) {
	t.Helper()
	var run string
	testcluster.Eventually(t, "a context with "+marker, func() bool {
		for _, run = range op.Runs(hook) {
			if strings.Contains(programs.ReadFile(t, filepath.Join(run, "context.json")), marker) {
				return true
			}
		}
		return false
	})
	files, err := os.ReadDir(run)
	programs.Must(t, err)
	for _, file := range slices.DeleteFunc(files, func(file os.DirEntry) bool { return file.Name() == "metrics.json" }) {
		fresh := programs.ReadFile(t, filepath.Join(run, file.Name()))
		if file.Name() == "context.json" && gjson.Get(fresh, "#").Int() != 1 {
			t.Fatalf("the operator merged several runs into %s", fresh)
		}
		if file.Name() == "context.json" {
			var indented bytes.Buffer // for people to read
			programs.Must(t, json.Indent(&indented, bytes.TrimSpace([]byte(fresh)), "", "  "))
			fresh = indented.String()
		}
		saved := programs.Root("tests", "recorded", hook, name, file.Name())
		if *capture {
			programs.Must(t, os.MkdirAll(filepath.Dir(saved), 0o755))
			programs.Must(t, os.WriteFile(saved, []byte(fresh), 0o644))
		} else if differsEachTime.ReplaceAllString(programs.ReadFile(t, saved), "") != differsEachTime.ReplaceAllString(fresh, "") {
			t.Errorf("%s is out of date; see docs/project/testing.md. The operator gave:\n%s", saved, fresh)
		}
	}
}

// What a hook's first run sees depends on the stock order of starting.
func TestCaptureGroups(t *testing.T) {
	testoperator.Use(t, testoperator.Stock)
	c := start(t)
	populate(c)
	op := testoperator.Shell(t, c, programs.NodeManagerHooks, eventsOnly).Start()
	for _, name := range programs.NodeManagerHooks {
		folder := "group"
		if name == controlPlanes {
			folder = "group-with-version" // its "group" is a context of the first release
		}
		keep(t, op, name, folder, `"Group"`)
	}
}

func TestCaptureHelm(t *testing.T) {
	c := start(t)
	populate(c)
	op := testoperator.Addon(t, c, []string{discoverCloud}, eventsOnly).Start()
	keep(t, op, discoverCloud, "addon-group", `"Group"`)
	keep(t, op, discoverCloud, "addon-before-helm", `"beforeHelm"`)
}

// The library also reads the contexts of bindings that have no group and no filter.
func TestCaptureFullObjects(t *testing.T) {
	c := start(t)
	c.Create(node("first"), `spec: {providerID: "aws:///i-1"}`)
	c.Create(node("second"), "{}")
	op := testoperator.Shell(t, c, []string{setProviderID})
	op.OverrideConfig(setProviderID, `{"configVersion": "v1", "kubernetes": [
		{"name": "nodes", "apiVersion": "v1", "kind": "Node", "executeHookOnEvent": ["Added", "Deleted"]}]}`)
	op.Start()
	keep(t, op, setProviderID, "synchronization", `"Synchronization"`)
	c.Create(node("third"), `metadata: {labels: {node.deckhouse.io/type: CloudEphemeral}}`)
	op.AwaitRuns(setProviderID, 2)
	c.Delete(node("third"))
	keep(t, op, setProviderID, "event-deleted", `"Deleted"`)
	c.Create(node("fourth"), "{}")
	keep(t, op, setProviderID, "event-added", `"fourth"`)
}
