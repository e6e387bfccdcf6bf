package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/hooktest"
	"github.com/hookset/hookset/tests/internal/programs"
)

func hookPaths(t *testing.T, names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, programs.Hook(t, name))
	}
	return paths
}

// turnedOn gives hookctl's arguments for the hooks, with the settings of those that are off by default.
func turnedOn(t *testing.T, names []string) []string {
	args := hookPaths(t, names)
	for _, setting := range programs.TurnOn {
		args = append(args, "--set="+setting)
	}
	return args
}

// The API server would otherwise name the one who loads the state as each request's requester.
func TestRealServerKeepsTheRequesterOfACertificate(t *testing.T) {
	needsServers(t)
	args := append(turnedOn(t, programs.HooksOffByDefault), "--real", "--state="+programs.Root("cmd/hookctl/demo.yaml"))
	expectAllIn(t, runHookctl(t, append([]string{"run"}, args...)...).OK(t), "+    type: Approved", "-    key: "+gateKey, "+    node-role.kubernetes.io/worker")
}

func TestFiveHooksGiveTheSameDiffInMemoryAndForReal(t *testing.T) {
	needsServers(t)
	joining := tempFile(t, `
- {apiVersion: v1, kind: Node, metadata: {name: metal-2, uid: u2}, spec: {taints: [`+csiTaint+`]}}
- {apiVersion: v1, kind: Secret, metadata: {name: `+cloudSecret.Name+`, namespace: kube-system}, stringData: {type: aws}}`)
	registered := tempFile(t, `{apiVersion: storage.k8s.io/v1, kind: CSINode, spec: {drivers: [{name: disk.example.com, nodeID: metal-2}]},
  metadata: {name: metal-2, ownerReferences: [{apiVersion: v1, kind: Node, name: metal-2, uid: u2}]}}`)
	europe := tempFile(t, `{apiVersion: kubermatic.k8c.io/v1, kind: Seed, metadata: {name: europe, namespace: kubermatic}}`)
	args := append(hookPaths(t, programs.HooksOnByDefault), "--state="+programs.Root("cmd/hookctl/demo.yaml"), "--show-secrets",
		"--then=apply="+joining, "--then=apply="+registered, "--then=delete="+europe)

	inMemory := runHookctl(t, append([]string{"run"}, args...)...).OK(t)
	forReal := runHookctl(t, append([]string{"run", "--real"}, args...)...).OK(t)
	expectAllIn(t, inMemory, "# start-up: 8 changes", "+++ Node metal-2", registered+": 1 change", "+++ Seed kubermatic/europe (absent)")
	times := regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+Z`)
	expectEqual(t, times.ReplaceAllString(forReal, "TIME"), times.ReplaceAllString(inMemory, "TIME"))
}

func TestFiveHooksEndWithTheSameObjectsFromADump(t *testing.T) {
	master, remote := startWithWorkForAll(t)
	state := dump(master, append([]hook.Ref{node(""), csiNode(""), controlPlane}, seedKinds...)...)
	args := append(hookPaths(t, programs.HooksOnByDefault), "--state="+tempFile(t, state), "--remote=a="+tempFile(t, dump(remote, seedKinds...)), "-oyaml", "--show-secrets")
	inMemory := runHookctl(t, append([]string{"run"}, args...)...).OK(t)
	expectAllIn(t, inMemory, "providerID: static://", "ready: true")
	// A real server's new uids are not shown, since they differ in each run.
	inMemory = regexp.MustCompile(`(?m)^ +uid: 00000000-0000-4000-8000-\d+\n`).ReplaceAllString(inMemory, "")
	expectEqual(t, runHookctl(t, append([]string{"run", "--real"}, args...)...).OK(t), inMemory)
}

// awkwardState has what an API server would not create as it is, or would create with other content.
const awkwardState = `
- apiVersion: batch/v1
  kind: Job
  metadata: {name: j, namespace: team, uid: job-uid, resourceVersion: "9", generation: 3, creationTimestamp: "2020-01-02T03:04:05Z"}
  spec:
    selector: {matchLabels: {batch.kubernetes.io/controller-uid: job-uid}}
    template:
      metadata: {labels: {batch.kubernetes.io/controller-uid: job-uid, controller-uid: job-uid, batch.kubernetes.io/job-name: j, job-name: j}}
      spec: {restartPolicy: Never, containers: [{name: c, image: i}]}
  status: {active: 1}
- apiVersion: v1
  kind: Pod
  metadata:
    {name: p, namespace: team, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, uid: job-uid}]}
  spec: {nodeName: gone, serviceAccountName: missing, priorityClassName: missing, containers: [{name: c, image: i}]}
  status: {phase: Running}
- {apiVersion: v1, kind: Service, metadata: {name: s, namespace: team, uid: s, resourceVersion: "9"}, spec: {clusterIP: 172.20.0.9, clusterIPs: [172.20.0.9], ports: [{port: 80}]}}
- {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: i, namespace: team, uid: i}, spec: {defaultBackend: {service: {name: s, port: {number: 80}}}}}
- {apiVersion: v1, kind: Endpoints, metadata: {name: s, namespace: team, uid: e}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: going, namespace: team, finalizers: [example.com/x], deletionTimestamp: "2020-01-02T03:04:05Z"}}
- {apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {given: "1"}}}
- {apiVersion: example.com/v1, kind: Gateway, metadata: {name: g, namespace: team}, spec: {big: 9007199254740993}}
- {apiVersion: example.com/v1, kind: Mouse, metadata: {name: m}, status: {ready: false}}
- {apiVersion: things.k8s.io/v1, kind: Thing, metadata: {name: new}}
- {apiVersion: things.k8s.io/v2, kind: Thing, metadata: {name: newer}}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: elsewhere}
  webhooks:
  - name: a.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: team, name: missing}}
    rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*"]}]
`

func TestStateLoadsAsUsersHaveIt(t *testing.T) {
	needsServers(t)
	reader := bashHook(t, "onStartup: 1", `
show() { kubectl --namespace=team get "$1" --output=jsonpath="$2"; echo; }
show job/j '{.metadata.uid} {.metadata.generation} {.metadata.creationTimestamp} {.status.active}'
show pod/p '{.metadata.ownerReferences[0].uid} {.status.phase}'
show service/s '{.spec.clusterIP}'
show ingress/i '{.metadata.uid}'
show endpoints/s '{.metadata.uid}' 2>/dev/null
show configmap/going '{.metadata.deletionTimestamp}'
show namespace/default '{.metadata.labels.given}'
show gateways/g '{.spec.big}'
show things.v2.things.k8s.io/new '{.apiVersion}'`)
	result := hooktest.Scenario{Real: true, Objects: awkwardState, Hooks: []string{reader, programs.Hook(t, programs.Sample)}}.Run(t)
	want := []string{"job-uid 3 2020-01-02T03:04:05Z 1", "job-uid Running", "172.20.0.9", "i", "e", "2020-01-02T03:04:05Z", "1", "9007199254740993", "things.k8s.io/v2"}
	expectAllIn(t, result.Log(), "info: "+strings.Join(want, "\ninfo: ")+"\n")
	expectEqual(t, result.Changed(), "[Gateway team/g Job team/j Mouse m]")
	expectEqual(t, result.Object("Mouse m").Get("status.ready"), "true")
	expectEqual(t, result.Object("Job team/j").Get("[metadata.labels.marked,spec.backoffLimit]"), `["yes"]`)
}

func TestStepsAndTheClockAreTheSameInMemoryAndForReal(t *testing.T) {
	needsServers(t)
	hook := bashHook(t, `schedule: [{name: nightly, crontab: "0 3 * * *", includeSnapshotsFrom: [maps]}],
  kubernetes: [{name: maps, kind: ConfigMap, namespace: {labelSelector: {matchLabels: {watched: "1"}}}, jqFilter: "{of: (.metadata.name + .data.v)}"}]`,
		`echo $HOOKSET_NOW $(grep -oE '"(of|watchEvent)":"[^"]*' $BINDING_CONTEXT_PATH | cut -d '"' -f 4)`)
	configMap := func(namespace, name, value string) string {
		return fmt.Sprintf("\n- {apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}, data: {v: %q}}", namespace, name, value)
	}
	watched := func(name string) string {
		return "\n- {apiVersion: v1, kind: Namespace, metadata: {name: " + name + `, labels: {watched: "1"}}}`
	}
	_, err := hooktest.Scenario{Real: true, Hooks: []string{hook}, Now: time.Now().Add(time.Hour)}.Try(t)
	expectAllIn(t, fmt.Sprint(err), "a real API server stamps objects with the real time")
	for _, isReal := range []bool{false, true} {
		now := time.Now().UTC().Truncate(time.Second)
		result := hooktest.Scenario{
			Real: isReal, Hooks: []string{hook}, Now: now,
			Objects: configMap("old", "quiet", "1") + "\n- {apiVersion: v1, kind: Namespace, metadata: {name: old}}",
			Then: []hooktest.Step{
				{Apply: watched("new") + configMap("new", "a", "1")},
				{Apply: configMap("new", "a", "2")},
				{Delete: []string{"ConfigMap new/a"}},
				{Apply: watched("old"), Advance: 24 * time.Hour},
			},
		}.Run(t)
		for step, want := range []string{" a1 Added", " a2 Modified", " a2 Deleted"} {
			expectEqual(t, result.After(step+1).Log(), "info: "+now.Format(time.RFC3339)+want+"\n")
		}
		expectEqual(t, result.After(4).Log(), "info: "+now.Add(24*time.Hour).Format(time.RFC3339)+" quiet1\n")
	}
}

func TestAHookMayBringItsCRDAndDeleteWhatControllersWouldFinish(t *testing.T) {
	needsServers(t)
	hook := bashHook(t, "onStartup: 1, kubernetes: [{apiVersion: example.com/v1, kind: Goose}]", `
grep -q onStartup $BINDING_CONTEXT_PATH || exit 0
kubectl delete pod/p --namespace=default
kubectl delete namespace/team
kubectl label namespace/kube-public seen=yes
kubectl create --filename=- <<END
{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "geese.example.com"},
 "spec": {"group": "example.com", "scope": "Cluster", "names": {"kind": "Goose", "plural": "geese"},
  "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}}
END`)
	result := hooktest.Scenario{Real: true, Hooks: []string{hook}, Objects: `
- {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeName: a, containers: [{name: c, image: i}]}}
- {apiVersion: v1, kind: Service, metadata: {name: s, namespace: team}, spec: {ports: [{port: 80}]}}`}.Run(t)
	expectEqual(t, result.Changed(), "[CustomResourceDefinition geese.example.com Namespace kube-public Namespace team Pod default/p Service team/s]")
	expectEqual(t, result.Object("Namespace team").Raw, "")
}

func TestHooksReachThisClusterAndNoOther(t *testing.T) {
	needsServers(t)
	home := t.TempDir()
	other := programs.WriteFile(t, filepath.Join(home, ".kube/config"), "not for hooks")
	hook := bashHook(t, "onStartup: 1", `
kubectl config get-clusters
cmp ~/.kube/config $KUBECONFIG
KUBECONFIG=/dev/null kubectl create configmap from-a-pod
kubectl auth whoami --output=jsonpath='{.status.userInfo.username}'; echo
kubectl auth can-i get secrets || true`)
	cmd := usersHookctl(t, "run", "--real", hook, "--allow=create:configmaps:default", "-v", "-ojson")
	cmd.Env = append(cmd.Env, "HOME="+home, "KUBECONFIG="+other, "KUBERNETES_SERVICE_HOST=127.0.0.1", "KUBERNETES_SERVICE_PORT=1", "KUBE_CONFIG="+other)
	got := programs.Finish(t, cmd)
	expectEqual(t, gjson.Get(got.OK(t), "items.#.metadata.name|@ugly"), `["from-a-pod"]`)
	expectAllIn(t, got.Stderr, "info: NAME\nhook: info: hookset\nhook: info: configmap/from-a-pod created\n", "info: system:serviceaccount:hookctl:hookctl\nhook: info: no\n")
}

func TestASecretThatComesAndGoesIsHiddenInTheLog(t *testing.T) {
	needsServers(t)
	printer := bashHook(t, "kubernetes: [{kind: Secret}]", "cat $BINDING_CONTEXT_PATH")
	writer := bashHook(t, `schedule: [{crontab: "0 3 * * *"}]`, `cat >$KUBERNETES_PATCH_PATH <<END
{operation: Create, object: {apiVersion: v1, kind: Secret, metadata: {namespace: default, name: s}, stringData: {password: planted-password}}}
---
{operation: DeleteInBackground, kind: Secret, namespace: default, name: s}
END`)
	for _, mode := range []string{"--real=false", "--real"} {
		got := runHookctl(t, "run", mode, printer, writer, "-v", "--state="+tempFile(t, `{apiVersion: v1, kind: Node, metadata: {name: a}}`))
		expectAllIn(t, got.Stderr, `"watchEvent":"Added"`, `"watchEvent":"Deleted"`, `"password":"***"`, "No changes.")
		expectNoneIn(t, got.Stderr, "planted-password")
	}
}
