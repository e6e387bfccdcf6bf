package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

// awkward means something to Helm, YAML, JSON, a shell and the kubelet.
const awkward = "{{ fail \"run\" }} }} $(HOME) \\ ' `x` #: \n- é"

// chartOfAll writes the chart of all hooks into the project's folder "chart".
func chartOfAll(t *testing.T, c *testcluster.Cluster, flags ...string) *project {
	p := newProject(t, c)
	p.run(`hookctl chart --out chart "$@"`, append(turnedOn(t, programs.AllHooks), flags...)...)
	return p
}

func variable(deployment gjson.Result, name string) string {
	return strings.ReplaceAll(deployment.Get(containers+`.0.env.#(name=="`+name+`").value`).Str, "$$", "$")
}

func TestChartHasTheObjectsOfManifests(t *testing.T) {
	c := start(t)
	flags := []string{"--image=example.com:5000/hookset:1.10", "--crds", "--set=NOTE=" + awkward, "--set=HOOKSET_SEED_NAMESPACE=true"}
	p := chartOfAll(t, c, flags...)
	p.run("helm lint --strict chart; kubectl create namespace true; kubectl create namespace " + controlPlane.Namespace)
	const installed = `kubectl get deployment,serviceaccount,role,rolebinding,clusterrole,clusterrolebinding --all-namespaces --selector app.kubernetes.io/name=hookset`
	stored := func() string {
		objects := gjson.Get(p.run(installed+" --output json"), "items.#.[kind,metadata.namespace,metadata.name,spec,rules,subjects,roleRef]|@ugly").Raw
		return strings.Replace(objects, `,{"name":"SHELL_OPERATOR_LISTEN_PORT","value":"9115"}`, "", 1)
	}
	// A name that YAML would take for a number.
	p.run("helm install 1e3 ./chart --namespace 123 --create-namespace")
	fromChart := stored()
	p.run("helm upgrade 1e3 ./chart --namespace 123 --set bootstrap=true")
	bootstrapFromChart := stored()
	expectEqual(t, variable(c.Get(deploymentRef("123", "1e3")), "NOTE"), awkward)
	c.AwaitKind(controlPlane)
	expectEqual(t, p.run("helm uninstall 1e3 --namespace 123 >&2; "+installed), "")

	p.run(`hookctl manifests --name 1e3 --namespace 123 "$@" | kubectl apply --filename -`, append(turnedOn(t, programs.AllHooks), flags...)...)
	expectEqual(t, fromChart, stored())
	p.run(`hookctl manifests --bootstrap --name 1e3 --namespace 123 "$@" | kubectl apply --filename -`, append(turnedOn(t, programs.AllHooks), flags...)...)
	expectEqual(t, bootstrapFromChart, stored())
}

const everyValue = `
image: {repository: example.com/other, tag: 20260101, digest: "sha256:abc", pullPolicy: Always}
imagePullSecrets: [{name: registry}]
fullnameOverride: hooks
replicas: 0
resources: {limits: {memory: 1.5Gi}}
nodeSelector: {pool: "true"}
affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {}}]}}
tolerations: [{key: mine, operator: Exists}]
priorityClassName: system-cluster-critical
hostNetwork: true
metricsPort: 9999
podMonitor: {enabled: true, labels: {release: prometheus}}
prometheusRule: {enabled: true}
podLabels: {team: "123"}
serviceAccount: {annotations: {example.com/role: reader}}
env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: GOGC, value: "50"}]
envFrom: [{secretRef: {name: tokens}}]
extraVolumes: [{name: ca, configMap: {name: ca}}]
extraVolumeMounts: [{name: ca, mountPath: /ca, readOnly: true}]
`

func TestChartValues(t *testing.T) {
	c := start(t)
	monitor := inDefault("monitoring.coreos.com/v1", "PodMonitor", "hooks")
	rule := inDefault("monitoring.coreos.com/v1", "PrometheusRule", "hooks")
	for _, ref := range []hook.Ref{monitor, rule} {
		c.DefineKind(ref, testcluster.AnySchema)
	}
	p := chartOfAll(t, c, "--operator=shell-operator")
	text, err := json.Marshal(awkward)
	programs.Must(t, err)
	values := tempFile(t, everyValue+fmt.Sprintf("podAnnotations: {note: %s}\nsettings: {NOTE: %[1]s, HOOKSET_DRY_RUN: true, COUNT: 10000000}", text))
	p.run("kubectl create namespace kubermatic; kubectl create namespace "+controlPlane.Namespace+`; helm install release ./chart --values "$1"`, values)

	ref := deploymentRef("default", "hooks")
	for path, want := range map[string]string{
		"replicas": "0", "template.metadata.annotations.note": awkward,
		"template.spec.[imagePullSecrets,nodeSelector,priorityClassName,hostNetwork]":                           `[[{"name":"registry"}],{"pool":"true"},"system-cluster-critical",true]`,
		"template.spec.affinity.podAntiAffinity.*.0.topologyKey":                                                "zone",
		"template.spec.containers.0.[image,imagePullPolicy,ports.0.containerPort]":                              `["example.com/other:20260101@sha256:abc","Always",9999]`,
		"template.spec.containers.0.resources.[limits.memory,requests.memory]":                                  list("1536Mi", "128Mi"),
		"template.metadata.labels.team":                                                                         "123",
		"template.spec.[volumes.#.name,containers.0.volumeMounts.#.mountPath]":                                  `[["tmp","ca"],["/tmp","/ca"]]`,
		`template.spec.containers.0.[envFrom.0.secretRef.name,env.#(name=="POD").valueFrom.fieldRef.fieldPath]`: list("tokens", "metadata.name"),
		"template.spec.tolerations.#.key":                                                                       list(gateKey, "node.cloudprovider.kubernetes.io/uninitialized", csiKey, notReadyKey, "node.kubernetes.io/network-unavailable", "mine"),
	} {
		c.Expect(ref, "spec."+path, want)
	}
	for name, want := range map[string]string{
		"GOMEMLIMIT": "1288490188", "GOGC": "50", "SHELL_OPERATOR_LISTEN_PORT": "9999", "NOTE": awkward, "HOOKSET_DRY_RUN": "true", "COUNT": "10000000",
	} {
		expectEqual(t, variable(c.Get(ref), name), want)
	}
	c.Expect(inDefault("v1", "ServiceAccount", "hooks"), "metadata.annotations.example*", "reader")
	c.Expect(monitor, "[metadata.labels.release,spec.podMetricsEndpoints.#.path]", `["prometheus",["/metrics","/metrics/hooks"]]`)
	c.Expect(monitor, "spec.selector", c.Get(ref).Get("spec.selector").Raw)
	expectAlertsOfTheManual(t, c.Get(rule))

	render := func(set string) programs.Result {
		return p.try(`helm template a ./chart --set image.repository=i --set "$1"`, set)
	}
	// A leader, or a chart without seed-sync, allows a second replica.
	for _, flags := range [][]string{{programs.Hook(t, seedSync)}, {programs.Hook(t, setProviderID), "--operator=shell-operator"}} {
		expectAllIn(t, p.run(`hookctl chart --out other --image i "$@"; helm template a ./other --set replicas=2`, flags...), "replicas: 2")
	}
	for limit, want := range map[string]string{"512Mi": "429496729", "1G": "800000000", "1e9": "800000000", "1000000000": "800000000"} {
		expectAllIn(t, render("resources.limits.memory="+limit).OK(t), "\"GOMEMLIMIT\"\n            value: \""+want+`"`)
	}
	// A hook that the chart was written without has no rights, and so stays disabled.
	expectAllIn(t, p.run(`hookctl chart --out third --image i --set HOOKSET_DISABLE=seed-sync "$@"; helm template a ./third --set 'settings.HOOKSET_DISABLE=set-provider-id seed-sync'`,
		programs.Hook(t, seedSync), programs.Hook(t, setProviderID)), `value: "seed-sync,set-provider-id seed-sync"`)
	expectAllIn(t, p.run(`hookctl chart --out other --set SHELL_OPERATOR_LISTEN_PORT=9200; helm template a ./other`), "containerPort: 9200")
	const address, host = `"SHELL_OPERATOR_LISTEN_ADDRESS"\s+value: "(.*)"`, `host: (.*)`
	for set, want := range map[string]string{
		"bootstrap=true":                           `127.0.0.1 "127.0.0.1"`,
		"hostNetwork=true":                         `127.0.0.1 "127.0.0.1"`,
		"hostNetwork=true,podMonitor.enabled=true": " null",
		"bootstrap=true,settings.SHELL_OPERATOR_LISTEN_ADDRESS=10.0.0.10":                       `10.0.0.10 "10.0.0.10"`,
		"bootstrap=true,podMonitor.enabled=true,settings.SHELL_OPERATOR_LISTEN_ADDRESS=0.0.0.0": "0.0.0.0 null",
		"bootstrap=null,settings=null": " null",
	} {
		rendered := render(set).OK(t)
		found := func(pattern string) string {
			return append(regexp.MustCompile(pattern).FindStringSubmatch(rendered), "", "")[1]
		}
		expectEqual(t, set+": "+found(address)+" "+found(host), set+": "+want)
	}
	expectAllIn(t, render("bootstrap=true,priorityClassName=mine,affinity.podAntiAffinity.a=b").OK(t), `"mine"`, `"nodeAffinity"`, `"podAntiAffinity"`)
	for set, cause := range map[string]string{
		"image.repository=":                                     "set image.repository",
		"bootstrap=true,podMonitor.enabled=true":                "podMonitor cannot scrape it",
		"replicas=2":                                            "seed-sync must not run twice at once",
		"replica=2":                                             "replica",
		"resources.limits.memory=512MB":                         "a size such as 512Mi",
		"settings.HOOKSET_SEED_NAMESPACE=other":                 "is fixed",
		"settings.HOOKSET_ONLY=seed-sync":                       "is fixed",
		"env[0].name=HOOKSET_SEED_NAMESPACE,env[0].value=other": "is fixed",
		"env[0].name=NOTE,env[0].value=a,settings.NOTE=b":       "in both settings and env",
		"env[0].name=NOTE,env[0].valuefrom=a":                   "valuefrom",
		`podLabels.app\.kubernetes\.io/name=mine`:               "by which the Deployment finds its pod",
		"serviceAccount.annotation.a=b":                         "annotation",
		"settings.HOOKSET_DRY_RUN=ture":                         "lists ture, which is none of the hooks",
		"env[0].name=HOOKSET_DISABLE,env[0].value=seed-sync":    "in settings, and not in env",
		"settings.HOOKSET_DRYRUN=true":                          "none of the chart's hooks has the setting",
	} {
		if got := render(set); got.Exit == 0 || !strings.Contains(got.Stderr, cause) {
			t.Errorf("--set %s gives exit %d and %q", set, got.Exit, got.Stderr)
		}
	}
}

func expectAlertsOfTheManual(t *testing.T, rule gjson.Result) {
	t.Helper()
	manual, err := yaml.YAMLToJSON([]byte(programs.ReadFile(t, programs.Root("lib/internal/tools/install/chart/alerts.yaml"))))
	programs.Must(t, err)
	want := gjson.GetBytes(manual, "groups.#.rules|@flatten|#.[alert,expr,for]").Array()
	got := rule.Get("spec.groups.0.rules").Array()
	expectEqual(t, len(got), fmt.Sprint(len(want)))
	for _, alert := range want {
		expr := rule.Get(`spec.groups.0.rules.#(alert=="` + alert.Get("0").Str + `").[expr,for]`)
		before, after, isScoped := strings.Cut(expr.Get("0").Str, `{job="default/hooks"}`)
		if !isScoped {
			t.Errorf("the alert %s is not scoped to the job: %s", alert.Get("0"), expr)
		}
		expectEqual(t, before+"{}"+after+expr.Get("1").Str, alert.Get("1").Str+alert.Get("2").Str)
	}
}

// A script may have any text in its bindings, and so in its RBAC.
func TestChartKeepsAScriptsText(t *testing.T) {
	c := start(t)
	p := newProject(t, c)
	const name = `{{ fail "run" }}: #`
	script := programs.WriteFile(t, p.dir+"/watch.sh", `#!/bin/sh
echo '{configVersion: v1, kubernetes: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, nameSelector: {matchNames: [`+fmt.Sprintf("%q", name)+`]}}]}'`)
	p.run(`hookctl chart "$1" --image i --out chart; helm install a ./chart --set settings.HOOKSET_ANY=1`, script)
	c.Expect(hook.Ref{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRole", Name: "default:a"}, "rules.0.resourceNames.0", name)
}

func TestChartRefusesWhatWouldFailOrLeakLater(t *testing.T) {
	p := newProject(t, start(t))
	p.run(`hookctl chart "$1" "$2" --image i --out chart`, programs.Hook(t, programs.Gate), programs.Build(t, "docs/example/expire"))
	for arguments, cause := range map[string]string{
		"1app":                         `Service would be named "1app-`,
		"my.app":                       "hold no dot",
		"a --set settings.API_TOKEN=x": "settings.API_TOKEN is a credential",
		"a --set env[0].name=API_TOKEN,env[0].value=x": "env.API_TOKEN is a credential",
	} {
		if got := p.try("set -f; helm template " + arguments + " ./chart"); got.Exit == 0 || !strings.Contains(got.Stderr, cause) {
			t.Errorf("%s gives exit %d and %q", arguments, got.Exit, got.Stderr)
		}
	}
	p.run("helm install 1app ./chart --set fullnameOverride=app")

	// Argo CD renders with helm template, so it needs a chart that is the same each time.
	for _, certManager := range []string{"true", "false"} {
		const render = `helm template a ./chart --set certManager="$1"`
		first := p.run(render, certManager)
		if second := p.run(render, certManager); (second == first) != (certManager == "true") {
			t.Errorf("renderings should be the same with cert-manager, and only then; certManager=%s gives:\n%s\nand then:\n%s", certManager, first, second)
		}
	}
}

func TestChartsOfAnUmbrellaHaveTheirOwnNames(t *testing.T) {
	c := start(t)
	hookPaths(t, []string{setProviderID, removeCSITaints})
	newProject(t, c).run(`hookctl chart set-provider-id --image i --out all/charts/a
hookctl chart remove-csi-taints --image i --out all/charts/b
echo '{apiVersion: v2, name: all, version: 1.0.0}' >all/Chart.yaml
helm install nodes ./all --set set-provider-id.podSecurityContext.runAsUser=null,set-provider-id.podSecurityContext.runAsGroup=null`)
	for _, name := range []string{setProviderID, removeCSITaints} {
		expectEqual(t, variable(c.Get(deploymentRef("default", "nodes-"+name)), "HOOKSET_ONLY"), name)
		c.Expect(hook.Ref{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRoleBinding", Name: "default:nodes-" + name}, "subjects.0.name", "nodes-"+name)
	}
	const security = "spec.template.spec.securityContext.[runAsNonRoot,runAsUser,runAsGroup,seccompProfile.type]"
	c.Expect(deploymentRef("default", "nodes-"+setProviderID), security, `[true,"RuntimeDefault"]`)
	c.Expect(deploymentRef("default", "nodes-"+removeCSITaints), security, `[true,65532,65532,"RuntimeDefault"]`)
}
