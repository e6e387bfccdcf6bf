package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/fleet"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

// kubeadmFlags are what kubeadm gives its API server for kubelets.
var kubeadmFlags = []string{"--authorization-mode=Node", "--enable-admission-plugins=NodeRestriction"}

// A kubelet makes a real kubelet's requests, as that kubelet's user.
type kubelet struct {
	t                *testing.T
	cluster          *testcluster.Cluster
	name, kubeconfig string
}

func register(t *testing.T, c *testcluster.Cluster, name, ip, taints string) kubelet {
	t.Helper()
	k := kubelet{t, c, name, tempFile(t, c.Kubeconfig("system:node:"+name, "system:nodes"))}
	k.kubectl(fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s}, spec: {taints: [%s]},
  status: {addresses: [{type: Hostname, address: %[1]s}, {type: InternalIP, address: %[3]s}], conditions: [{type: Ready, status: "False"}],
    allocatable: {cpu: "2", memory: 2Gi, pods: "110"}}}`,
		name, taints, ip), "create", "--validate=false", "--filename=-").OK(t)
	return k
}

func (k kubelet) kubectl(stdin string, args ...string) programs.Result {
	return k.cluster.Kubectl(stdin, append(args, "--kubeconfig="+k.kubeconfig)...)
}

func (k kubelet) report(status string) {
	k.t.Helper()
	programs.Must(k.t, k.patchStatus("/api/v1/nodes/"+k.name, status))
}

// patchStatus does without kubectl, which first reads the subresource, as no kubelet may.
func (k kubelet) patchStatus(path, status string) error {
	config, err := clientcmd.BuildConfigFromFlags("", k.kubeconfig)
	programs.Must(k.t, err)
	patch, err := yaml.YAMLToJSON([]byte("status: " + status))
	programs.Must(k.t, err)
	return kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient().Patch(types.StrategicMergePatchType).
		AbsPath(path, "status").Body(patch).Do(k.t.Context()).Error()
}

func (k kubelet) request(name, ip string) hook.Ref {
	k.t.Helper()
	body, err := fleet.ServingRequest(name, k.name, ip).MarshalJSON()
	programs.Must(k.t, err)
	k.kubectl(string(body), "create", "--validate=false", "--filename=-").OK(k.t)
	return hook.Ref{APIVersion: "certificates.k8s.io/v1", Kind: "CertificateSigningRequest", Name: name}
}

// requestLater makes one that is newer than all before it, by the API server's whole seconds.
func (k kubelet) requestLater(name, ip string) hook.Ref {
	k.t.Helper()
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	return k.request(name, ip)
}

// startAgent also does the part of the DaemonSet's controller.
func (k kubelet) startAgent(daemonSet string) {
	k.t.Helper()
	k.cluster.Create(hook.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "kube-system", Name: daemonSet + "-" + k.name},
		`{metadata: {ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: `+daemonSet+`, uid: u, controller: true}]},
  spec: {nodeName: `+k.name+`, containers: [{name: agent, image: agent}]}}`)
	k.run(daemonSet)
}

// run waits until a Pod whose name has the prefix is bound to the Node, and reports it as Ready.
func (k kubelet) run(prefix string) gjson.Result {
	k.t.Helper()
	pod := awaitPod(k.t, k.cluster, prefix, k.name)
	path := "/api/v1/namespaces/" + pod.Get("metadata.namespace").Str + "/pods/" + pod.Get("metadata.name").Str
	// The Node authorizer learns of the Pod a moment later.
	testcluster.Eventually(k.t, "the kubelet to report its Pod", func() bool {
		return k.patchStatus(path, `{phase: Running, conditions: [{type: Ready, status: "True"}]}`) == nil
	})
	return pod
}

// awaitPod returns a Pod whose name has the prefix, once it is on the Node. For "" the scheduler must have found it none.
func awaitPod(t *testing.T, c *testcluster.Cluster, prefix, node string) (found gjson.Result) {
	t.Helper()
	testcluster.Eventually(t, fmt.Sprintf("a Pod %s on the Node %q", prefix, node), func() bool {
		return slices.ContainsFunc(c.List(hook.Ref{APIVersion: "v1", Kind: "Pod"}), func(pod gjson.Result) bool {
			found = pod
			isJudged := node != "" || pod.Get(`status.conditions.#(reason=="Unschedulable")`).Exists()
			return strings.HasPrefix(pod.Get("metadata.name").Str, prefix) && pod.Get("spec.nodeName").Str == node && isJudged
		})
	})
	return found
}
