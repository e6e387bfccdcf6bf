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
	c.startComponent("kube-controller-manager", "--controllers=garbagecollector,deployment,replicaset,serviceaccount")
	var running sync.WaitGroup
	running.Go(func() {
		client := kubernetes.NewForConfigOrDie(c.Config)
		for ctx := c.t.Context(); ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			reportPodsReady(ctx, client)
		}
	})
	c.t.Cleanup(running.Wait)
}

// StartScheduling runs Kubernetes' own scheduler, and the controllers that make Pods and that taint Nodes
// by their conditions. The test plays the kubelets, which need send no heartbeats.
func (c *Cluster) StartScheduling() {
	c.t.Helper()
	c.startComponent("kube-controller-manager", "--controllers=deployment,replicaset,daemonset,nodelifecycle,taint-eviction-controller",
		"--node-monitor-period=1s", "--node-monitor-grace-period=1h", "--node-startup-grace-period=1h")
	c.startComponent("kube-scheduler")
}

// StartAggregation runs Kubernetes' own controller that fills aggregated ClusterRoles, such as admin.
func (c *Cluster) StartAggregation() {
	c.t.Helper()
	c.startComponent("kube-controller-manager", "--controllers=clusterrole-aggregation")
}

// startComponent runs a part of the control plane, which listens on no port, until the test ends.
func (c *Cluster) startComponent(name string, flags ...string) {
	c.t.Helper()
	program := filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), name)
	if _, err := os.Stat(program); err != nil {
		c.t.Skip("skipped: " + program + " is missing; tests/run gets it if micromamba is installed")
	}
	cmd := exec.CommandContext(c.t.Context(), program, append(flags, "--kubeconfig="+c.AdminKubeconfig, "--secure-port=0", "--leader-elect=false")...)
	programs.Must(c.t, cmd.Start())
	c.t.Cleanup(func() { _ = cmd.Wait() })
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
