package process

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/tests/internal/programs"
)

func TestBadSettingsStopTheStart(t *testing.T) {
	for hook, bad := range map[string][]string{
		"set-provider-id": {
			"HOOKSET_PROVIDER_ID_SELECTOR=a in b", "HOOKSET_PROVIDER_ID=static://{Name}", `HOOKSET_PROVIDER_ID="static://"`, "HOOKSET_NODE_SELECTOR=a>1",
		},
		"seed-sync": {
			"HOOKSET_SEED_TIMEOUT=10", "HOOKSET_SEED_TIMEOUT=0s", "HOOKSET_SEED_NAMESPACE=a/b",
			"HOOKSET_SEED_LOCAL_METADATA=argocd.argoproj.io/*", "HOOKSET_SEED_LOCAL_METADATA=a b",
		},
		"remove-csi-taints": {"HOOKSET_CSI_TAINT=key:NoSchedule", "HOOKSET_CSI_DRIVERS=*,a", "HOOKSET_CSI_DRIVERS=a;b"},
		"cluster-api-control-plane": {
			"HOOKSET_CONTROL_PLANE_CONTRACT=v2", "HOOKSET_CONTROL_PLANE_NAMESPACE=A", "HOOKSET_CONTROL_PLANE_KIND=a/b", "HOOKSET_CONTROL_PLANE_API_VERSION=v1",
		},
		"discover-cloud-provider": {
			"HOOKSET_CLOUD_PROVIDER_SECRET=name", "HOOKSET_CLOUD_PROVIDER_VALUES_PATH=a..b",
			"HOOKSET_CLOUD_PROVIDER_VALUES_SECRET=kube-system/d8-node-manager-cloud-provider",
		},
	} {
		for _, setting := range bad {
			got := programs.Exec(t, []string{setting}, programs.Hook(t, hook), "--config")
			name, _, _ := strings.Cut(setting, "=")
			if got.Exit != 1 || got.Stdout != "" || strings.Count(got.Stderr, "\n") != 1 || !strings.Contains(got.Stderr, name) {
				t.Errorf("%s: %+v", setting, got)
			}
		}
	}
}

func TestBindings(t *testing.T) {
	for hook, want := range map[string]string{
		"set-provider-id":           `[["nodes"],["/modules/node-manager"],[false]]`,
		"remove-csi-taints":         `[["csinodes","nodes"],["/modules/node-manager/remove_csi_taints","/modules/node-manager/remove_csi_taints"],[false,false],20]`,
		"cluster-api-control-plane": `[["control_plane"],["/modules/node-manager/cluster-api"],[true]]`,
		"discover-cloud-provider":   `[["cloud_provider_secret"],["/modules/node-manager"],[true],1]`,
	} {
		config := programs.Exec(t, []string{"HOOKSET_OPERATOR=addon-operator"}, programs.Hook(t, hook), "--config").OK(t)
		equal(t, gjson.Get(config, "[kubernetes.#.name,kubernetes.#.queue,kubernetes.#.waitForSynchronization,beforeHelm]").Raw, want)
	}
}

// A chart lets its values change these settings, and keeps its RBAC, tolerations and CRDs.
func TestTunableSettingsShapeNoManifest(t *testing.T) {
	others := map[string]string{
		"HOOKSET_PROVIDER_ID_SELECTOR": "a=b", "HOOKSET_PROVIDER_ID": "metal://{name}", "HOOKSET_NODE_SELECTOR": "a=b", "HOOKSET_CSI_DRIVERS": "a",
		"HOOKSET_CLOUD_PROVIDER_VALUES_PATH": "a.b", "HOOKSET_SEED_TIMEOUT": "1s", "HOOKSET_SEED_LOCAL_METADATA": "a",
	}
	const shape = "[writes,tolerates,watches.#.[apiVersion,kind,resource,namespaces,names,crd,crdLabels]]"
	for _, name := range programs.AllHooks {
		describe := func(env ...string) gjson.Result {
			return gjson.Parse(programs.Exec(t, env, programs.Hook(t, name), "--describe").OK(t))
		}
		usual := describe("HOOKSET_DRY_RUN=false")
		settings := []string{"HOOKSET_DRY_RUN=true", "HOOKSET_RECORD_DIR=/recordings", "HOOKSET_RESYNC=@daily", "HOOKSET_RETRY=@daily"}
		for _, setting := range usual.Get("tunable").Array() {
			if others[setting.Str] == "" {
				t.Errorf("this test needs a value for %s", setting.Str)
			}
			settings = append(settings, setting.Str+"="+others[setting.Str])
		}
		if got, want := describe(settings...).Get(shape).Raw, usual.Get(shape).Raw; got != want {
			t.Errorf("%v change %s to %s", settings, want, got)
		}
	}
}
