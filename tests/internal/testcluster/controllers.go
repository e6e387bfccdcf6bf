package testcluster

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/hookset/hookset/tests/internal/programs"
)

// StartControllers runs Kubernetes' own garbage collector and controllers of Deployments, and reports each
// Pod as ready in place of a kubelet. The collector learns of a later CRD only after up to 30 seconds.
func (c *Cluster) StartControllers() {
	c.t.Helper()
	manager := filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kube-controller-manager")
	if _, err := os.Stat(manager); err != nil {
		c.t.Skip("skipped: " + manager + " is missing; tests/run gets it if micromamba is installed")
	}
	cmd := exec.CommandContext(c.t.Context(), manager, "--kubeconfig="+c.AdminKubeconfig, "--secure-port=0", "--leader-elect=false",
		"--controllers=garbagecollector,deployment,replicaset,serviceaccount")
	programs.Must(c.t, cmd.Start())
	var running sync.WaitGroup
	running.Go(func() { _ = cmd.Wait() })
	running.Go(func() {
		client := kubernetes.NewForConfigOrDie(c.Config)
		for ctx := c.t.Context(); ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			reportPodsReady(ctx, client)
		}
	})
	c.t.Cleanup(running.Wait)
}

// reportPodsReady leaves what fails to its next call.
func reportPodsReady(ctx context.Context, client kubernetes.Interface) {
	pods, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Pending"})
	if err != nil {
		return
	}
	for _, pod := range pods.Items {
		pod.Status.Phase = corev1.PodRunning
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
		_, _ = client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, &pod, metav1.UpdateOptions{})
	}
}
