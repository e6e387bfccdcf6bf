//go:build cluster

package e2e

import (
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/guest"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const webhookPods = "pods --namespace images"

// buildWebhookTemplate leaves an image and a chart for each operator. The image with hookset-operator is in a file.
func buildWebhookTemplate(t *testing.T, registry string) *project {
	p := newProjectWithoutCluster(t)
	p.run(`hookctl new images --template webhook; go mod tidy; go build ./hooks/images
hookctl image ./images --base "$1" --tag "$2"
hookctl chart ./images --image "$2" --operator shell-operator --out charts/shell-operator
hookctl image ./images --out images.tar
hookctl chart ./images --out charts/hookset-operator`,
		guest.Push(t, registry, "example.com/shell-operator:1"), registry+"/images:stock")
	return p
}

func (k *kubeadmCluster) tryWebhookUnderStockOperator(p *project) {
	p.run("kubectl apply --filename hooks/images/testdata/state.yaml")
	k.installWebhook(p, testoperator.Stock)
	p.run("helm uninstall images --namespace images")
	k.await(webhookPods, "#", "0")
}

func (k *kubeadmCluster) tryWebhookUnderHooksetOperator(p *project) {
	k.worker.Feed(programs.ReadFile(k.t, filepath.Join(p.dir, "images.tar")), "ctr --namespace k8s.io images import -")
	k.installWebhook(p, testoperator.Hookset)

	old := hook.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "images", Name: k.get(webhookPods).Get("0.metadata.name").Str}
	p.run("helm upgrade images ./charts/hookset-operator --namespace images --set podAnnotations.upgraded=once")
	requests := 0
	for deadline := time.Now().Add(6 * time.Minute); k.cluster.Get(old).Exists(); time.Sleep(2 * time.Second) {
		if time.Now().After(deadline) {
			k.t.Fatal("gave up waiting for the old pod to end")
		}
		requests++
		if refusal := tryCreate(k.t, k.cluster, shopPod("probe"), "spec: {containers: [{name: web, image: "+shellImage+"}]}", metav1.DryRunAll); refusal != "" {
			k.t.Errorf("request %d of the upgrade has failed: %s", requests, refusal)
		}
	}
	expectEqual(k.t, k.get("leases --namespace images").Get("#"), "0")
	k.t.Logf("%d requests were sent during the upgrade", requests)
	k.expectUndisturbed("images")
}

// installWebhook puts the pod on the worker, so the API server reaches it through kube-proxy and the pod network.
func (k *kubeadmCluster) installWebhook(p *project, chart string) {
	p.run("helm install images ./charts/" + chart + " --namespace images --create-namespace")
	k.await(webhookPods, "#.[spec.nodeName,spec.hostNetwork,"+readiness+"]", `[["metal-1","True"]]`)
	p.run("hookctl doctor ./images --operator " + chart)
	expectEqual(k.t, k.get("validatingwebhookconfiguration images.images-hooks").Get("0.webhooks.#.clientConfig.service.name").Raw, list("images-admit"))

	k.awaitPrinted("kubectl run foreign --namespace shop --image elsewhere.example.com/sh:1", "container foreign must have an image from registry.example.com/")
	k.run("kubectl run " + chart + " --namespace shop --image " + shellImage + " -- -c 'exec sleep inf'")
	k.cluster.Await(shopPod(chart), "[status.phase,spec.containers.0.resources.requests.memory]", `["Running","64Mi"]`)
	k.expectUndisturbed("images")
}

func shopPod(name string) hook.Ref {
	return hook.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "shop", Name: name}
}
