// Command controller does the jobs of both Node hooks as a controller-runtime controller: from its
// cache, with eight workers, and in one write for each Node. Its argument is a kubeconfig.
package main

import (
	"context"
	"log"
	"os"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const (
	csiTaint           = "node.deckhouse.io/csi-not-bootstrapped"
	uninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"
)

func main() {
	ctrl.SetLogger(logr.Discard())
	config, err := clientcmd.BuildConfigFromFlags("", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	config.QPS = -1
	manager, err := ctrl.NewManager(config, ctrl.Options{Metrics: server.Options{BindAddress: "0"}})
	if err != nil {
		log.Fatal(err)
	}
	err = ctrl.NewControllerManagedBy(manager).For(&corev1.Node{}).WithOptions(controller.Options{MaxConcurrentReconciles: 8}).
		Watches(&storagev1.CSINode{}, &handler.EnqueueRequestForObject{}).Complete(reconciler{manager.GetClient()})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(manager.Start(context.Background()))
}

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var node corev1.Node
	if err := r.Get(ctx, request.NamespacedName, &node); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	changed := false
	awaitsCloud := slices.ContainsFunc(node.Spec.Taints, hasKey(uninitializedTaint))
	if node.Spec.ProviderID == "" && !awaitsCloud && node.Labels["node.deckhouse.io/type"] != "CloudEphemeral" {
		node.Spec.ProviderID = "static://"
		changed = true
	}
	if slices.ContainsFunc(node.Spec.Taints, hasKey(csiTaint)) && r.Get(ctx, request.NamespacedName, &storagev1.CSINode{}) == nil {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, hasKey(csiTaint))
		changed = true
	}
	if !changed {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, r.Update(ctx, &node)
}

func hasKey(key string) func(corev1.Taint) bool {
	return func(taint corev1.Taint) bool { return taint.Key == key }
}
