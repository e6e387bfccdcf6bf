package testoperator

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

// PodRef is the Pod of a Host.
var PodRef = hook.Ref{APIVersion: "v1", Kind: "Pod", Namespace: Name, Name: Name + "-0"}

// A Host is a Node with a Ready Pod of the generated Deployment. It answers the API server's
// requests for that Pod's log and for exec, from an operator's process.
type Host struct{ operator atomic.Pointer[Operator] }

// NewHost names the Node after this machine, as the operator names itself in the Lease.
func NewHost(t testing.TB, cluster *testcluster.Cluster) *Host {
	h, pages := &Host{}, http.NewServeMux()
	pages.HandleFunc("/containerLogs/", func(w http.ResponseWriter, _ *http.Request) {
		log, _ := os.ReadFile(h.operator.Load().path("log")) // the test may have ended
		_, _ = w.Write(log)
	})
	pages.HandleFunc("/exec/", h.exec)
	server := httptest.NewTLSServer(pages)
	t.Cleanup(server.Close)
	address := server.Listener.Addr().String()
	cluster.AddHost(address)
	ip, port, _ := strings.Cut(address, ":")
	name, err := os.Hostname()
	programs.Must(t, err)
	node := testcluster.Node(strings.ToLower(name))
	cluster.Create(node, "spec: {providerID: 'static://'}")
	cluster.Patch(node, fmt.Sprintf("status: {addresses: [{type: InternalIP, address: %s}], daemonEndpoints: {kubeletEndpoint: {Port: %s}}}", ip, port), "status")
	cluster.Patch(node, "spec: {taints: null}")
	cluster.Create(PodRef, fmt.Sprintf("{metadata: {labels: %s}, spec: {nodeName: %q, hostNetwork: true, containers: [{name: shell-operator, image: i}]}}",
		cluster.Get(Deployment).Get("spec.selector.matchLabels").Raw, node.Name))
	cluster.Patch(PodRef, `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`, "status")
	return h
}

// Run starts the Pod's operator.
func (h *Host) Run(o *Operator) *Operator {
	h.operator.Store(o.Start())
	return o
}

func (h *Host) exec(w http.ResponseWriter, r *http.Request) {
	if _, err := httpstream.Handshake(r, w, []string{remotecommand.StreamProtocolV4Name}); err != nil {
		return
	}
	const wanted = 3 // stdout, stderr, and one for the exit status
	opened := make(chan httpstream.Stream, wanted)
	connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		go func() {
			<-replied
			opened <- stream
		}()
		return nil
	})
	if connection == nil {
		return
	}
	defer func() { _ = connection.Close() }()
	streams := map[string]httpstream.Stream{}
	for range wanted {
		stream := <-opened
		streams[stream.Headers().Get(corev1.StreamType)] = stream
	}
	o, command := h.operator.Load(), r.URL.Query()[corev1.ExecCommandParam]
	if path.Base(command[0]) == path.Base(o.program) {
		command[0] = o.program
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = o.env
	cmd.Stdout = streams[corev1.StreamTypeStdout]
	cmd.Stderr = streams[corev1.StreamTypeStderr]
	status := metav1.Status{Status: metav1.StatusSuccess}
	if err := cmd.Run(); err != nil {
		status = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
	}
	encoded, _ := json.Marshal(status) // it holds only texts
	_, _ = streams[corev1.StreamTypeError].Write(encoded)
	for _, stream := range streams {
		_ = stream.Close()
	}
	<-connection.CloseChan() // the client closes it when it has read all
}
