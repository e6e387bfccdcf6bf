package process

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/tests/internal/programs"
)

func settings(text string) programs.Run { return programs.Run{Env: strings.Split(text, ";")} }

func TestSetProviderIDRules(t *testing.T) {
	const uninitialized = `taints: [{key: a}, {key: node.cloudprovider.kubernetes.io/uninitialized}]`
	const optIn = "HOOKSET_PROVIDER_ID_SELECTOR=node.deckhouse.io/type in (Static, CloudStatic),!skip"
	for name, test := range map[string]struct{ labels, spec, env, want string }{
		"no label":          {want: "static://"},
		"empty ID":          {spec: `providerID: ""`, want: "static://"},
		"static":            {labels: `node.deckhouse.io/type: Static`, spec: `taints: [{key: other}]`, want: "static://"},
		"has an ID":         {spec: `providerID: "aws:///i"`, want: "aws:///i"},
		"awaits its cloud":  {spec: uninitialized},
		"ephemeral":         {labels: `node.deckhouse.io/type: CloudEphemeral`},
		"name in the ID":    {env: "HOOKSET_PROVIDER_ID=static:///{name}/{name}", want: "static:///n/n"},
		"jq in the ID":      {env: `HOOKSET_PROVIDER_ID=\(.kind)`, want: `\(.kind)`},
		"opted in":          {labels: `node.deckhouse.io/type: Static`, env: optIn, want: "static://"},
		"not opted in":      {env: optIn},
		"empty label skips": {labels: `node.deckhouse.io/type: Static, skip: ""`, env: optIn},
	} {
		t.Run(name, func(t *testing.T) {
			s := parseSnapshots(t, fmt.Sprintf(`nodes: [{metadata: {name: "n", uid: u, labels: {%s}}, spec: {%s}}]`, test.labels, test.spec))
			got := decide(t, "set-provider-id", s, settings(test.env))
			got.OK(t)
			equal(t, patched(t, s["nodes"][0], got.Operations).Get("spec.providerID").Str, test.want)
			equal(t, got.Operations != "", test.want != "" && name != "has an ID")
		})
	}
}

func TestRemoveCSITaintsRules(t *testing.T) {
	const key = "node.deckhouse.io/csi-not-bootstrapped"
	const taints = `{key: z, value: "1"}, {key: ` + key + `, effect: NoSchedule}, {key: a}, {key: ` + key + `, effect: NoExecute}`
	const released = `[{"key":"z","value":"1"},{"key":"a"}]`
	csiNode := func(owner, drivers string) string {
		return fmt.Sprintf(`{metadata: {name: node, ownerReferences: [%s]}, spec: {drivers: [%s]}}`, owner, drivers)
	}
	for name, test := range map[string]struct {
		taints, csiNode, env, want string
		waiting                    int64
		warns                      bool
	}{
		"released":           {taints: taints, csiNode: csiNode("{kind: Node, uid: u}", "{name: a}"), want: released},
		"no driver yet":      {taints: taints, csiNode: csiNode("", ""), want: released, warns: true},
		"no CSINode":         {taints: taints, csiNode: `{metadata: {name: other}}`, waiting: 1},
		"not tainted":        {taints: `{key: a}`, csiNode: csiNode("", "")},
		"earlier Node":       {taints: taints, csiNode: csiNode("{kind: Node, uid: old}", "{name: a}"), waiting: 1},
		"other owner":        {taints: taints, csiNode: csiNode("{kind: Pool, uid: p}", "{name: a}"), want: released},
		"any driver, none":   {taints: taints, csiNode: csiNode("", ""), env: "HOOKSET_CSI_DRIVERS=*", waiting: 1},
		"any driver, one":    {taints: taints, csiNode: csiNode("", "{name: a}"), env: "HOOKSET_CSI_DRIVERS=*", want: released},
		"named drivers, one": {taints: taints, csiNode: csiNode("", "{name: a}"), env: "HOOKSET_CSI_DRIVERS=a,b", waiting: 1},
		"named drivers, all": {taints: taints, csiNode: csiNode("", "{name: b}, {name: a}"), env: "HOOKSET_CSI_DRIVERS=a, b", want: released},
		"another taint":      {taints: `{key: mine}, {key: a}`, csiNode: csiNode("", "{name: a}"), env: "HOOKSET_CSI_TAINT=mine", want: `[{"key":"a"}]`},
	} {
		t.Run(name, func(t *testing.T) {
			s := parseSnapshots(t, fmt.Sprintf(`{nodes: [{metadata: {name: node, uid: u}, spec: {taints: [%s]}}], csinodes: [%s]}`, test.taints, test.csiNode))
			got := decide(t, "remove-csi-taints", s, settings(test.env))
			equal(t, strings.Contains(got.OK(t), "HOOKSET_CSI_DRIVERS"), test.warns)
			equal(t, gjson.Get(got.Metrics, `..#(name=="hookset_csi_nodes_waiting").value`).Raw, fmt.Sprint(test.waiting))
			if test.want == "" {
				equal(t, got.Operations, "")
			} else {
				equal(t, patched(t, s["nodes"][0], got.Operations).Get("spec.taints").Raw, test.want)
			}
		})
	}
}

func TestControlPlaneRules(t *testing.T) {
	const ready = `initialized: true, ready: true, externalManagedControlPlane: true`
	const patch = `{"status":{"initialized":true,"ready":true,"externalManagedControlPlane":true`
	const newContract = "HOOKSET_CONTROL_PLANE_CONTRACT=v1beta2"
	for name, test := range map[string]struct{ status, env, want string }{
		"new":                 {want: patch + "}}"},
		"reset":               {status: `initialized: true, ready: false, externalManagedControlPlane: true`, want: patch + "}}"},
		"right":               {status: ready},
		"new contract":        {status: ready, env: newContract, want: patch + `,"initialization":{"controlPlaneInitialized":true}}}`},
		"new contract, right": {status: ready + `, initialization: {controlPlaneInitialized: true}`, env: newContract},
	} {
		t.Run(name, func(t *testing.T) {
			s := parseSnapshots(t, `control_plane: [{metadata: {name: main}, status: {`+test.status+`}}]`)
			got := decide(t, "cluster-api-control-plane", s, settings(test.env))
			got.OK(t)
			equal(t, gjson.Get(got.Operations, "mergePatch").Raw, test.want)
		})
	}
	got := decide(t, "cluster-api-control-plane", parseSnapshots(t, `control_plane: [{metadata: {name: main}}]`),
		settings("HOOKSET_CONTROL_PLANE_API_VERSION=example.com/v2;HOOKSET_CONTROL_PLANE_KIND=Plane;HOOKSET_CONTROL_PLANE_NAMESPACE=planes"))
	equal(t, gjson.Get(got.Operations, "[apiVersion,kind,namespace,subresource,ignoreMissingObject]").Raw,
		`["example.com/v2","Plane","planes","status",true]`)
}

func base64Of(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestCloudProviderValueRules(t *testing.T) {
	const present = `{"nodeManager":{"internal":{"cloudProvider":{"type":"aws"},"other":1}}}`
	const path = `"path":"/nodeManager/internal/cloudProvider"`
	aws := `{metadata: {name: s}, data: {type: ` + base64Of("aws") + `}}`
	for name, test := range map[string]struct{ secret, values, env, want string }{
		"equal":          {secret: aws, values: present},
		"no data":        {secret: `{metadata: {name: s}}`, values: present, want: `[{"op":"add",` + path + `,"value":{}}]`},
		"gone":           {values: present, want: `[{"op":"remove",` + path + `}]`},
		"gone and unset": {values: `{}`},
		"another path": {secret: aws, values: `{"m":{}}`, env: "HOOKSET_CLOUD_PROVIDER_VALUES_PATH=m.cloud",
			want: `[{"op":"add","path":"/m/cloud","value":{"type":"aws"}}]`},
	} {
		t.Run(name, func(t *testing.T) {
			got := decide(t, "discover-cloud-provider", parseSnapshots(t, `cloud_provider_secret: [`+test.secret+`]`),
				programs.Run{Values: test.values, Env: []string{test.env}})
			got.OK(t)
			equal(t, strings.TrimSpace(got.ValuesPatch), test.want)
			equal(t, got.Operations, "")
		})
	}
}

func TestValuesSecretRules(t *testing.T) {
	const source, name = `{metadata: {name: s}}`, "d8-node-manager-cloud-provider-values"
	const ours = `metadata: {name: ` + name + `, labels: {hookset.io/owner: discover-cloud-provider}}`
	right := `data: {values.yaml: ` + base64Of(`{"nodeManager":{"internal":{"cloudProvider":{}}}}`) + `}`
	for title, test := range map[string]struct{ source, target, want string }{
		"created":            {source, "", "CreateIfNotExists " + name},
		"right":              {source, "{" + ours + ", " + right + "}", ""},
		"repaired":           {source, "{" + ours + "}", "JQPatch " + name},
		"immutable":          {source, "{" + ours + ", immutable: true}", "DeleteInBackground " + name},
		"deleted":            {"", "{" + ours + "}", "DeleteInBackground " + name},
		"foreign":            {source, `{metadata: {name: ` + name + `}}`, ""},
		"foreign, no source": {"", `{metadata: {name: ` + name + `}}`, ""},
		"too large":          {`{metadata: {name: s}, data: {a: ` + base64Of(strings.Repeat("\n", 600_000)) + `}}`, "", ""},
	} {
		t.Run(title, func(t *testing.T) {
			s := parseSnapshots(t, `{cloud_provider_secret: [`+test.source+`], values_secret: [`+test.target+`]}`)
			got := decide(t, "discover-cloud-provider", s, programs.Run{})
			got.OK(t)
			equal(t, summary(got.Operations), test.want)
		})
	}
}

func TestBadSettingsStopTheStart(t *testing.T) {
	for hook, bad := range map[string][]string{
		"set-provider-id": {
			"HOOKSET_PROVIDER_ID_SELECTOR=a in b", "HOOKSET_PROVIDER_ID=static://{Name}", `HOOKSET_PROVIDER_ID="static://"`, "HOOKSET_NODE_SELECTOR=a>1",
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
	config := programs.Exec(t, []string{"HOOKSET_NODE_SELECTOR=zone=a,!spot"}, programs.Hook(t, "set-provider-id"), "--config").OK(t)
	equal(t, gjson.Get(config, "kubernetes.0.labelSelector.matchExpressions|@ugly").Raw,
		`[{"key":"spot","operator":"DoesNotExist"},{"key":"zone","operator":"In","values":["a"]}]`)
}
