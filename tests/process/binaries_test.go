package process

import (
	"cmp"
	"debug/buildinfo"
	"debug/elf"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
)

const maxHookSize = 3_500_000

func TestHooksAreSmallAndStatic(t *testing.T) {
	// These need a parser of YAML, and the first also one of certificate requests.
	largerSizes := map[string]int64{"approve-kubelet-csrs": 5_000_000, "node-templates": 4_200_000, "release-nodes": 4_200_000}
	for _, hook := range slices.Concat(programs.NodeManagerHooks, programs.HooksOffByDefault) {
		binary := programs.Hook(t, hook)
		info, err := os.Stat(binary)
		must(t, err)
		if info.Size() > cmp.Or(largerSizes[hook], maxHookSize) {
			t.Errorf("%s has %d bytes", hook, info.Size())
		}
		build, err := buildinfo.ReadFile(binary)
		must(t, err)
		for _, module := range build.Deps {
			if module.Path == "k8s.io/client-go" || module.Path == "k8s.io/api" || strings.HasPrefix(module.Path, "github.com/flant/") {
				t.Errorf("%s links %s", hook, module.Path)
			}
		}
		if runtime.GOOS == "linux" {
			file, err := elf.Open(binary)
			must(t, err)
			if file.Section(".interp") != nil {
				t.Errorf("%s needs a dynamic loader", hook)
			}
			must(t, file.Close())
		}
	}
}

func TestWebhooksAreSmallAndCostOtherHooksNothing(t *testing.T) {
	gate := programs.ReadFile(t, programs.Hook(t, programs.Gate))
	if len(gate) > maxHookSize {
		t.Errorf("a hook with every kind of webhook has %d bytes", len(gate))
	}
	other := programs.ReadFile(t, programs.Hook(t, "set-provider-id"))
	for _, function := range []string{"core/jsontree.", "hook.admissionBinding.", "hook.(*admissionReview).", "hook.(*conversionReview)."} {
		if !strings.Contains(gate, function) || strings.Contains(other, function) {
			t.Errorf("%s must be in a hook with webhooks, and in no other", function)
		}
	}
}

// A stripped binary still has the name of each of its functions.
func TestHookLinksOnlyTheFeaturesThatItUses(t *testing.T) {
	user := programs.ReadFile(t, programs.Hook(t, programs.Bundle))
	for _, name := range []string{"set-provider-id", "remove-csi-taints", "cluster-api-control-plane"} {
		other := programs.ReadFile(t, programs.Hook(t, name))
		for _, function := range []string{"core/overlay.", "hook.(*family).", "hook.fieldsOf", "hook.(*conditionList).", "hook.eventName", "hook.Object.finalizers"} {
			if !strings.Contains(user, function) || strings.Contains(other, function) {
				t.Errorf("%s must be in a hook that uses it, and not in %s", function, name)
			}
		}
	}
}

func TestReconcileAndTheGeneratorOfCRDsCostOtherHooksNothing(t *testing.T) {
	const function = "hook.(*reconciler)."
	user := programs.ReadFile(t, programs.Build(t, "lib/internal/tools/scaffold/website"))
	if !strings.Contains(user, function) || strings.Contains(programs.ReadFile(t, programs.Hook(t, "set-provider-id")), function) {
		t.Errorf("%s must be in a hook that calls Reconcile, and in no other", function)
	}
	if strings.Contains(user, "k8s.io/apimachinery") || strings.Contains(user, "controller-tools") {
		t.Error("the operator template links what only go generate needs")
	}
}

func TestCronJobExampleIsShort(t *testing.T) {
	if lines := strings.Count(programs.ReadFile(t, programs.Root("docs/example/cronjob/main.go")), "\n"); lines > 150 {
		t.Errorf("it has %d lines, and the manual says at most 150", lines)
	}
}
