//go:build cluster

package e2e

import (
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/manual"
	"github.com/hookset/hookset/tests/internal/programs"
)

const (
	askDoctor  = "hookctl doctor"
	shellImage = "registry.example.com/sh:1"

	// These are arguments of kubectl get.
	servingRequests = "csr --field-selector spec.signerName=kubernetes.io/kubelet-serving"
	operatorPods    = "pods --namespace hookset"
	workerAgents    = "pods --namespace kube-system --field-selector spec.nodeName=metal-1"

	readiness = `status.conditions.#(type=="Ready").status`
)

// tests/cluster runs this.
func TestRealKubelets(t *testing.T) {
	registry := startRegistry(t)
	webhook := buildWebhookTemplate(t, registry) // before the guests need the cores
	k := initOnGuests(t, registry)
	webhook.use(k.cluster)

	page := manual.Follow(t, kubeadmPage)
	k.step("the operator starts without a pod network", func() { k.installOperator(page) })
	k.step("the pod network starts", func() { k.installPodNetwork(page) })
	listWorkers := page.Next(joinStep)
	k.step("a worker joins", func() {
		k.holdAgent()
		k.join()
		k.expectWorkerHeld()
		k.store("worker", "node metal-1")
		k.store("held-agents", workerAgents)
		k.releaseWorker(listWorkers)
		k.store("ready-agents", workerAgents)
	})
	k.step("its Node is deleted, and its kubelet registers again", func() {
		k.holdAgent()
		k.run("kubectl delete node metal-1")
		k.worker.Run("systemctl restart kubelet")
		k.expectWorkerHeld()
		k.store("worker-again", "node metal-1")
		k.releaseWorker(listWorkers)
	})
	k.step("a self-signed kubelet is refused", k.expectSelfSignedKubeletRefused)
	k.step("the webhook template answers under the stock operator", func() { k.tryWebhookUnderStockOperator(webhook) })
	k.step("it answers under hookset-operator, also during an upgrade", func() { k.tryWebhookUnderHooksetOperator(webhook) })

	k.expectUndisturbed("hookset")
	expectAllIn(t, k.run("hookctl plan 2>&1"), "No changes.")
	k.step("status is quiet, and a recording is fetched", k.expectQuietAndRecorded)
	k.step("doctor finds a pod that does not run", k.breakOperator)
}

func (k *kubeadmCluster) installOperator(page *manual.Reader) {
	const etcdLog = "kubectl logs --namespace kube-system etcd-control-1"
	k.await(servingRequests, "0.spec.username", "system:node:control-1")
	k.awaitPrinted(etcdLog, "tls: internal error")
	k.store("new-control-plane", "nodes,csr")

	for _, step := range []string{templatesStep, settingsStep, imageStep} {
		k.follow(page.Next(step))
	}
	k.control.Run("mkdir -p /run/agent; touch /run/agent/wait") // the operator must need no pod network
	k.run(`kubectl apply --filename "$1"`, programs.Root("tests/e2e/testdata/bridge-cni.yaml"))
	k.follow(page.Next(installStep))
	k.await(operatorPods, "#."+readiness, list("True"))
	k.await(servingRequests, "0.status.conditions.0.reason", "HooksetApproved")
	k.awaitPrinted(etcdLog, "ready to serve client requests")
	k.cluster.Await(node("control-1"), providerID, "static:///control-1")

	k.cluster.Expect(node("control-1"), readiness, "False")
	expectAllIn(k.t, k.cluster.Get(node("control-1")).Get(`status.conditions.#(type=="Ready").message`).Str, "cni plugin not initialized")
	k.expectUndisturbed("hookset")
}

func (k *kubeadmCluster) installPodNetwork(page *manual.Reader) {
	k.control.Run("rm /run/agent/wait")
	k.cluster.Await(node("control-1"), readiness, "True")
	k.await("pods --namespace kube-system --selector k8s-app=kube-dns", "#."+readiness, list("True", "True"))
	k.follow(page.Next(installStep))
}

// holdAgent keeps the CNI's agent on the worker from being Ready. The pod network works all the same.
func (k *kubeadmCluster) holdAgent() { k.worker.Run("mkdir -p /run/agent; touch /run/agent/hold") }

// expectWorkerHeld leaves a Pod that waits for nothing but the start-up taint.
func (k *kubeadmCluster) expectWorkerHeld() {
	worker := node("metal-1")
	k.cluster.Await(worker, "["+providerID+","+workerRole+","+readiness+","+taintKeys+"]", `["static:///metal-1","","True",`+list(gateKey)+"]")
	awaitDescribed(k.t, k.cluster, "node/metal-1", "The taint "+gateKey+" stays: the Pod of the DaemonSet kube-system/cilium is not Ready\n")
	k.awaitPrinted("hookctl status", "FAIL  release-nodes: 1 object waits")
	expectAllIn(k.t, k.try("hookctl status").Stdout, "the Pod of the DaemonSet kube-system/cilium is not Ready", "Node metal-1 (")
	k.run("kubectl run shop --image " + shellImage + " -- -c 'echo running; exec sleep inf'")
	awaitPod(k.t, k.cluster, "shop", "")
	k.cluster.Expect(worker, taintKeys, list(gateKey))
}

func (k *kubeadmCluster) releaseWorker(listWorkers manual.Block) {
	k.worker.Run("rm /run/agent/hold")
	awaitPod(k.t, k.cluster, "shop", "metal-1")
	k.awaitPrinted("kubectl logs shop", "running\n")
	k.follow(listWorkers)
	k.run("kubectl delete pod shop --grace-period 1 --timeout 5m")
}

// Without this, kubectl logs could have worked because the API server takes any certificate.
func (k *kubeadmCluster) expectSelfSignedKubeletRefused() {
	agentLog := "kubectl logs --namespace kube-system " + k.get(workerAgents+" --selector app=cilium").Get("0.metadata.name").Str
	k.worker.Run("sed -i.signed '/serverTLSBootstrap/d' /var/lib/kubelet/config.yaml; systemctl restart kubelet")
	k.awaitPrinted(agentLog, "failed to verify certificate")
	k.worker.Run("mv /var/lib/kubelet/config.yaml.signed /var/lib/kubelet/config.yaml; systemctl restart kubelet")
	k.awaitPrinted(agentLog, "routing on 10.0.0.11")
}

// expectQuietAndRecorded follows the troubleshooting page in an image that has no shell.
func (k *kubeadmCluster) expectQuietAndRecorded() {
	history := strings.Replace(manual.Commands(k.t, troubleshootPage, "What has changed in the last hour?"), "worker-7", "metal-1", 1)
	expectAllIn(k.t, k.run(history), `"new":"static:///metal-1"`, `"old":"`+gateKey+`","new":null`)
	expectAllIn(k.t, k.run(manual.Commands(k.t, troubleshootPage, "What does the operator see?")), "Summary:", "metal-1")

	old := k.get(operatorPods).Get("0.metadata.name").Str
	k.run("kubectl --namespace hookset set env deployment/hookset HOOKSET_RECORD_DIR=/tmp/recordings")
	k.cluster.AwaitGone(hook.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "hookset", Name: old})
	k.await(operatorPods, "#."+readiness, list("True"))
	k.awaitPrinted("hookctl status --namespace hookset", "hookset/hookset: 0 problems")
	expectAllIn(k.t, k.run("hookctl status --namespace hookset"), k.get(operatorPods).Get("0.metadata.name").Str+" (leader)")
	k.awaitPrinted("hookctl status --namespace images", "images/images: 0 problems")
	k.t.Log("\n" + k.run("hookctl status; hookctl recordings"))
	expectAllIn(k.t, k.run("hookctl replay release-nodes $(ls recordings/release-nodes/* | head -n 1)"), "the same as recorded")
}

// expectUndisturbed checks the operator's one pod in a namespace.
func (k *kubeadmCluster) expectUndisturbed(namespace string) {
	k.t.Helper()
	pods := k.get("pods --namespace " + namespace)
	expectEqual(k.t, pods.Get("#.["+readiness+",status.containerStatuses.0.restartCount]").Raw, `[["True",0]]`)
	// Until the operator listens, its start-up and readiness probes are meant to fail.
	expectEqual(k.t, k.get("events --namespace "+namespace).Get(`#(message%"Liveness*")#.message`).Raw, "[]")
}

// breakOperator makes each mistake of brokenPods in turn, and then takes it back.
func (k *kubeadmCluster) breakOperator() {
	const deployment = " --namespace hookset deployment/hookset"
	container := k.get("deployment --namespace hookset").Get("0.spec.template.spec.containers.0").Raw
	restore := func(then string) {
		k.run(`kubectl patch --type json --patch "$1"`+deployment, `[{op: replace, path: /spec/template/spec/containers/0, value: `+container+`}`+then+`]`)
	}
	for _, broken := range brokenPods {
		restore(", {op: add, path: /spec/template/spec/containers/0/" + broken.field + ", value: " + broken.value + "}")
		if broken.logs != "" {
			k.awaitPrinted("kubectl logs"+deployment, broken.logs)
		}
		k.awaitPrinted(askDoctor, "is not Ready: "+broken.cause)
		k.await(operatorPods, "#", "1")
		k.store(broken.name, operatorPods)
	}
	restore("")
	k.awaitPrinted(askDoctor, " is Ready\n\n0 problems.")
	k.store("operator-ready", operatorPods)
}
