package main

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/hookset/hookset/lib/hooktest"
)

func TestScenarios(t *testing.T) {
	const (
		terminating   = `, deletionTimestamp: "2026-01-02T03:04:05Z", finalizers: [` + syncFinalizer + `]`
		configuration = "- {apiVersion: kubermatic.k8c.io/v1, kind: KubermaticConfiguration, metadata: {name: main, namespace: kubermatic}}"
		onMaster      = "[Seed kubermatic/a]"
		cleanedUp     = "[KubermaticConfiguration kubermatic/main Seed kubermatic/a]"
	)
	hooks := []string{hooktest.Build(t, ".")}
	for name, test := range map[string]struct{ metadata, more, setting, remote, master, seed string }{
		"synced": {more: configuration, master: onMaster,
			seed: "[KubermaticConfiguration kubermatic/main Namespace kubermatic Secret kubermatic/s Seed kubermatic/a]"},
		"no configuration":          {master: onMaster, seed: "[Namespace kubermatic Secret kubermatic/s Seed kubermatic/a]"},
		"not initialized":           {more: "  status: {conditions: {ClusterInitialized: {status: Unknown}}}", master: "[]", seed: "[]"},
		"another namespace":         {setting: "HOOKSET_SEED_NAMESPACE=other", master: "[]", seed: "[]"},
		"dry run":                   {setting: "HOOKSET_DRY_RUN=true", master: "[]", seed: "[]"},
		"deleted":                   {metadata: terminating, more: configuration, master: onMaster, seed: cleanedUp},
		"deleted, no configuration": {metadata: terminating, master: onMaster, seed: cleanedUp},
		"deleted, never copied":     {metadata: terminating, more: configuration, remote: "testdata/seed.yaml", master: onMaster, seed: "[]"},
		"adopted":                   {remote: "testdata/seed.yaml", master: onMaster, seed: "[Namespace kubermatic Secret kubermatic/s Seed kubermatic/a]"},
		"deleted, dry run":          {metadata: terminating, setting: "HOOKSET_DRY_RUN=true", master: "[]", seed: "[]"},
		"deleted, never held":       {metadata: `, deletionTimestamp: "2026-01-02T03:04:05Z", finalizers: [other]`, master: "[]", seed: "[]"},
		"orphaned":                  {metadata: terminating + `, annotations: {hookset.io/orphan: "True"}`, master: onMaster, seed: "[]"},
	} {
		t.Run(name, func(t *testing.T) {
			result := hooktest.Scenario{
				Hooks: hooks, Settings: []string{test.setting}, Remotes: map[string]string{"a": cmp.Or(test.remote, "testdata/copies.yaml")},
				Objects: fmt.Sprintf(`
- {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: kubermatic}, stringData: {kubeconfig: %q}}
- apiVersion: kubermatic.k8c.io/v1
  kind: Seed
  metadata: {name: a, namespace: kubermatic%s}
  spec: {kubeconfig: {name: s}}
%s`, usableKubeconfig, test.metadata, test.more),
			}.Run(t)
			if master, seed := fmt.Sprint(result.Changed()), fmt.Sprint(result.Remote("a").Changed()); master != test.master || seed != test.seed {
				t.Errorf("changed %s and, on the seed, %s\n%s", master, seed, result.Log())
			}
			if test.seed == cleanedUp && (result.Object("Seed kubermatic/a").Exists() || result.Remote("a").Object("KubermaticConfiguration kubermatic/main").Exists()) {
				t.Error("the deletion did not end")
			}
		})
	}
}

func TestRecordings(t *testing.T) { hooktest.Replay(t, ".", "testdata/recordings") }
