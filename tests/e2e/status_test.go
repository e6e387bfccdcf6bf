package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/manual"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const troubleshootPage = "docs/guides/troubleshoot.md"

// An onCall is an installation with a pod, and the terminal of its administrator.
type onCall struct {
	*project
	host *testoperator.Host
	op   *testoperator.Operator
	// hooks are the shipped ones, and scripts are by their names.
	hooks   []string
	scripts map[string]string
}

func newOnCall(t *testing.T, c *testcluster.Cluster, hooks []string, scripts map[string]string, flags ...string) *onCall {
	o := &onCall{project: newProject(t, c), hooks: hookPaths(t, hooks), scripts: scripts}
	o.imageName = "example.com/hookset:1"
	flags = append(flags, "--operator="+testoperator.Under(t), "--image="+o.imageName, "--namespace=hookset")
	for name, path := range scripts {
		flags = append(flags, programs.WriteFile(t, filepath.Join(o.dir, name), programs.ReadFile(t, path)))
	}
	o.run(`hookctl manifests "$@" | kubectl apply --filename -`, append(flags, o.hooks...)...)
	o.host = testoperator.NewHost(t, c)
	return o
}

// restart gives the pod the Deployment's settings.
func (o *onCall) restart() {
	o.stop()
	o.op = testoperator.Pod(o.t, o.cluster, testoperator.Deployment).WithElection()
	o.op.AddUntapped(o.hooks...)
	for name, path := range o.scripts {
		o.op.WithScript(name, path)
	}
	o.host.Run(o.op)
}

func (o *onCall) stop() {
	if o.op != nil {
		o.op.Signal(syscall.SIGTERM)
		o.op.AwaitExit()
		o.op = nil
	}
}

func (o *onCall) setEnv(variable string) {
	o.run(`kubectl --namespace hookset set env deployment/hookset "$1"`, variable)
}

// awaitStatus waits until hookctl status has an exit status and prints all the texts.
func (o *onCall) awaitStatus(exit int, texts ...string) (printed string) {
	o.t.Helper()
	defer func() {
		if o.t.Failed() {
			o.t.Log("last status:\n" + printed)
		}
	}()
	testcluster.Eventually(o.t, fmt.Sprintf("status to end with %d, and to say %q", exit, texts), func() bool {
		got := o.try("hookctl status")
		printed = got.Stdout + got.Stderr
		for _, text := range texts {
			if !strings.Contains(printed, text) {
				return false
			}
		}
		return got.Exit == exit
	})
	return printed
}

func (o *onCall) doctor() programs.Result {
	return o.try(`hookctl doctor --as hookset/hookset "$@"`, o.hooks...)
}

const gateOnReady = "--set=HOOKSET_GATE_CONDITIONS=Ready=True"

func waitingNode(i int) hook.Ref { return node(fmt.Sprint("metal-", i)) }

// holdNodes gives remove-csi-taints a write that is refused, and release-nodes 60 Nodes that wait.
func (o *onCall) holdNodes() (release func()) {
	c := o.cluster
	uid := c.Create(node("frozen"), "spec: {providerID: a, taints: ["+csiTaint+"]}")
	thaw := c.Freeze(node("frozen"))
	c.Create(csiNode("frozen"), ownedCSINode("frozen", uid))
	for i := range 60 {
		c.Create(waitingNode(i), "spec: {providerID: a, taints: [{key: "+gateKey+", effect: NoSchedule}]}")
	}
	return func() {
		thaw()
		for i := range 60 {
			c.Patch(waitingNode(i), `status: {conditions: [{type: Ready, status: "True"}]}`, "status")
		}
	}
}

func TestStatusNamesEachFaultAndIsQuietAfterTheRepair(t *testing.T) {
	underBothOperators(t, func(t *testing.T, c *testcluster.Cluster) {
		isOurs, broken := testoperator.Under(t) == testoperator.Hookset, filepath.Join(t.TempDir(), "broken")
		crd := hook.Ref{APIVersion: gadgetCRD.APIVersion, Kind: gadgetCRD.Kind, Name: "deckhousecontrolplanes.infrastructure.cluster.x-k8s.io"}
		addCRD := func() {
			c.DefineKind(controlPlane, testcluster.AnySchema)
			c.Patch(crd, "metadata: {labels: {cluster.x-k8s.io/v1beta1: v1alpha1}}")
		}
		addCRD()
		c.Create(testcluster.Namespace(controlPlane.Namespace), "{}")
		backup := bashHook(t, `schedule: [{crontab: "* * * * * *", allowFailure: true, queue: backup}]`, `if [[ -e `+broken+` ]]; then echo the disk is full >&2; exit 1; fi`)
		o := newOnCall(t, c, []string{controlPlanes, "release-nodes", removeCSITaints, setProviderID}, map[string]string{"backup": backup}, gateOnReady, "--set="+quickRetry)
		o.restart()
		healthy := o.awaitStatus(0, "hookset/hookset: 0 problems", "backup", testoperator.Under(t)+" in example.com/hookset:1; pods: hookset-0")
		if strings.Count(healthy, "\n") > 10 {
			t.Errorf("a healthy installation has more than ten lines:\n%s", healthy)
		}

		release := o.holdNodes()
		programs.WriteFile(t, broken, "")
		faults := []string{
			"FAIL  remove-csi-taints: 1 write is refused", `nodes "frozen" is forbidden: ValidatingAdmissionPolicy`,
			"FAIL  release-nodes: 60 objects wait", "the Node lacks the condition Ready=True", "FAIL  backup: it fails: ", "the disk is full",
		}
		o.awaitStatus(1, append(faults, "3 problems")...)
		asJSON := gjson.Get(o.try("hookctl status --namespace hookset -o json").Stdout, "installations.0")
		expectEqual(t, asJSON.Get(`hooks.#(name=="release-nodes").problems.#(state=="waiting")#|#`), "60")
		expectAllIn(t, o.try("hookctl status --allow-wait 1h").Stdout, "2 problems", "note  release-nodes: 60 objects wait")
		expectAllIn(t, o.doctor().Stdout, "FAIL  1 write is refused", "note  60 objects wait")
		expectAllIn(t, o.run(`hookctl plan -v --as hookset/hookset "$1" 2>&1`, o.hooks[1]), "Node metal-59: waiting: the Node lacks the condition Ready=True")

		c.Delete(crd)
		o.awaitStatus(1, append(faults, "decides from an old state: the watch of DeckhouseControlPlane fails")...)

		o.setEnv("HOOKSET_DRY_RUN=" + setProviderID)
		o.restart()
		const dryRun, missingKind = "FAIL  set-provider-id: it is in a dry run", "FAIL  cluster-api-control-plane: it has not started: "
		if isOurs {
			o.awaitStatus(1, append(faults, dryRun, missingKind, "DeckhouseControlPlane", "5 problems")...)
			o.stop()
			o.awaitStatus(1, append(faults, dryRun, missingKind, "FAIL  there is no leader", "6 problems")...)
			expectAllIn(t, o.doctor().Stdout, "FAIL  there is no leader")
		} else {
			const stuck = "it has not started: the stock operator starts one hook after another, and is stuck at cluster-api-control-plane"
			o.awaitStatus(1, dryRun, missingKind, "FAIL  release-nodes: "+stuck)
			expectAllIn(t, o.doctor().Stdout, "FAIL  "+stuck)
		}

		release()
		programs.Must(t, os.Remove(broken))
		addCRD()
		o.setEnv("HOOKSET_DRY_RUN-")
		o.restart()
		c.Await(node("frozen"), taintKeys, list(notReadyKey))
		o.awaitStatus(0, "hookset/hookset: 0 problems")
		expectAllIn(t, o.doctor().OK(t), "0 problems.")
	})
}

func TestTroubleshootPageAsWritten(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	page, records := manual.Follow(t, troubleshootPage), t.TempDir()
	o := &onCall{project: newProject(t, c), hooks: hookPaths(t, []string{"release-nodes", removeCSITaints, setProviderID})}
	o.imageName = "example.com/hookset:1"
	o.run(`hookctl chart --out charts/hookset --image example.com/hookset:1 "$@"; helm install hookset charts/hookset --namespace hookset --create-namespace`,
		append(o.hooks, gateOnReady, "--set="+quickRetry, "--set=HOOKSET_RECORD_DIR="+records)...)
	o.host = testoperator.NewHost(t, c)
	o.restart()
	release := o.holdNodes()
	o.awaitStatus(1, "2 problems", "60 objects wait", "1 write is refused")
	o.preamble = "set +e\n" // status ends with 1
	o.follow(page.Next("Is anything wrong?"))
	o.preamble = ""
	expectAllIn(t, o.run(page.Next("What does the operator see?").Text), "Summary:", "frozen")

	// The refusal has one line until it ends, however often the hook tries.
	retries := func(count int) {
		count += o.op.CountRuns(`binding="retry",hook="set-provider-id"`)
		testcluster.Eventually(t, "retries", func() bool { return o.op.CountRuns(`binding="retry",hook="set-provider-id"`) >= count })
	}
	retries(3)
	release()
	c.Create(node("worker-7"), "{}")
	o.awaitStatus(0)
	o.op.AwaitLog(`"msg":"a write is no longer refused","hook":"remove-csi-taints","object":"Node frozen"`)
	expectEqual(t, strings.Count(o.op.Log(), testoperator.Refusal), "1")
	expectEqual(t, strings.Count(o.op.Log(), `"msg":"an object waits","hook":"release-nodes"`), "60")
	testcluster.Eventually(t, "the Events to go", func() bool {
		return !strings.Contains(fmt.Sprint(c.List(inDefault("v1", "Event", ""))), "StartupTaintKept")
	})
	retries(2)
	atRest := o.op.Log()
	retries(2)
	expectEqual(t, strings.TrimPrefix(o.op.Log(), atRest), "")
	o.follow(page.Next("What has changed in the last hour?"))

	programs.Hook(t, "node-templates")
	programs.WriteFile(t, filepath.Join(o.dir, "templates.yaml"), `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: hookset, name: templates}, data: {a: "{names: [worker-7], labels: {team: a}}"}}`)
	o.setEnv("HOOKSET_TEMPLATES_CONFIGMAP=hookset/templates")
	expectAllIn(t, o.run(page.Next("What would this edit change?").Text), "+++ Node worker-7 (after)", "+    team: a")
	o.setEnv("HOOKSET_TEMPLATES_CONFIGMAP-")

	stop := page.Next("How do I stop one hook now?").Text
	expectAllIn(t, o.run(page.Next("How do I get the recording?").Text), "recordings/set-provider-id: ")
	expectAllIn(t, o.run("hookctl replay set-provider-id recordings/set-provider-id/*-changed.json"), "Node worker-7", "the same as recorded")
	expectAllIn(t, o.run(page.Next("A test without a recording").Text), "JQPatch Node a")

	expectAllIn(t, o.try(strings.Replace(stop, setProviderID, "set-providerid", 1)).Stderr, "lists set-providerid, which is none of the hooks")
	o.run(stop)
	o.restart()
	o.awaitStatus(1, "FAIL  set-provider-id: it is disabled", "1 problem")
	uid := c.Create(node("later"), "spec: {taints: ["+csiTaint+"]}")
	c.Create(csiNode("later"), ownedCSINode("later", uid))
	c.Await(node("later"), "["+taintKeys+","+providerID+"]", "["+list(notReadyKey)+"]")
	o.run("helm rollback hookset --namespace hookset")
	o.restart()
	c.Await(node("later"), providerID, "static://")
	o.awaitStatus(0)

	o.setEnv("HOOKSET_DISABLE=" + removeCSITaints)
	o.run(strings.TrimSpace(stop) + " --force-conflicts; helm rollback hookset --namespace hookset")
}

func TestDoctorFindsAHookThatDoesNothing(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	o := newOnCall(t, c, []string{setProviderID, "release-nodes"}, nil, gateOnReady)
	c.Delete(testoperator.PodRef)
	testcluster.Eventually(t, "the roles to take effect", func() bool { return o.doctor().Exit == 0 })
	for variable, finding := range map[string]string{
		"HOOKSET_DRY_RUN=true":             "it is in a dry run",
		"HOOKSET_DRY_RUN=set-provider-id":  "it is in a dry run",
		"HOOKSET_DRY_RUN=ture":             "bad setting HOOKSET_DRY_RUN",
		"HOOKSET_DISABLE=set-provider-id":  "it is disabled",
		"HOOKSET_RESYNC=hourly":            "bad setting HOOKSET_RESYNC",
		"HOOKSET_GATE_CONDITIONS=":         "it is off",
		"HOOKSET_ONLY=release-nodes":       "does not list it in HOOKSET_ONLY",
		"HOOKSET_RECORD_LIMIT=a great lot": "bad setting HOOKSET_RECORD_LIMIT",
	} {
		name, _, _ := strings.Cut(variable, "=")
		before := name + "=" + c.Get(testoperator.Deployment).Get(containers+`.0.env.#(name=="`+name+`").value`).Str
		o.setEnv(variable)
		if got := o.doctor(); got.Exit != 1 || !strings.Contains(got.Stdout, finding) {
			t.Errorf("with %s, doctor ends with %d, and prints:\n%s%s", variable, got.Exit, got.Stdout, got.Stderr)
		}
		o.setEnv(before)
	}
}

func TestStatusSaysWhatItCannotSee(t *testing.T) {
	underBothOperators(t, func(t *testing.T, c *testcluster.Cluster) {
		expectAllIn(t, newProject(t, c).try("hookctl status").Stderr, "there is no installation in any namespace")
		o := newOnCall(t, c, []string{setProviderID}, nil)
		expectAllIn(t, o.try("hookctl recordings").Stderr, "hookset/hookset records nothing")
		o.restart()
		o.awaitStatus(0)

		o.run(`kubectl --namespace hookset create role reader --verb list --resource deployments,pods
kubectl --namespace hookset create rolebinding reader --role reader --user reader`)
		reader := "hookctl status --kubeconfig " + tempFile(t, c.Kubeconfig("reader"))
		expectAllIn(t, o.try(reader).Stderr, "give the operator's namespace with --namespace")
		testcluster.Eventually(t, "the role to take effect", func() bool { return o.try(reader+" -n hookset").Exit == 3 })
		expectAllIn(t, o.try(reader+" -n hookset").Stdout, "hookset/hookset: unknown", "skip  cannot see the hooks' runs", "forbidden")

		o.setEnv("HOOKSET_ONLY=set-provider-id,release-nodes")
		o.awaitStatus(1, "FAIL  release-nodes: it has not started: the running pod's image lacks it")

		o.setEnv("HOOKSET_PROVIDER_ID_SELECTOR=a in")
		o.restart()
		o.op.AwaitExit()
		c.Patch(testoperator.PodRef, `status: {conditions: [{type: Ready, status: "False"}],
  containerStatuses: [{name: shell-operator, image: i, imageID: i, ready: false, restartCount: 1, state: {waiting: {reason: CrashLoopBackOff}}}]}`, "status")
		o.awaitStatus(1, "the pod hookset-0 is not Ready: bad setting HOOKSET_PROVIDER_ID_SELECTOR")
	})
}
