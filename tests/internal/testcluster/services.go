package testcluster

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/hookset/hookset/tests/internal/programs"
)

// egressConfig has the API server ask a proxy for each connection to a Service.
const egressConfig = `
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- {name: cluster, connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}}
`

// An Endpoint returns the loopback address at which a pod answers a Service's port, or "" if it does not.
type Endpoint func(corev1.Service, corev1.ServicePort) string

// services does the job of kube-proxy, so that webhook configurations can stay as they are installed.
type services struct {
	sync.Mutex
	endpoints []*Endpoint
	// hosts has the loopback addresses of Nodes.
	hosts sync.Map
}

// startProxy returns the API server's flag.
func (s *server) startProxy(t testing.TB) string {
	dir, err := os.MkdirTemp("", "proxy") // short enough for a socket, unlike t.TempDir
	programs.Must(t, err)
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	programs.Must(t, err)
	t.Cleanup(func() {
		_ = listener.Close()
		_ = os.RemoveAll(dir)
	})
	go func() { _ = http.Serve(listener, http.HandlerFunc(s.tunnel)) }()
	return "--egress-selector-config-file=" + programs.WriteFile(t, filepath.Join(dir, "egress.yaml"), fmt.Sprintf(egressConfig, listener.Addr()))
}

// AddEndpoint lasts until the test ends. The newest Endpoint that answers gets a connection.
func (c *Cluster) AddEndpoint(endpoint Endpoint) {
	c.services.Lock()
	defer c.services.Unlock()
	c.services.endpoints = append(c.services.endpoints, &endpoint)
	c.t.Cleanup(func() {
		c.services.Lock()
		defer c.services.Unlock()
		c.services.endpoints = slices.DeleteFunc(c.services.endpoints, func(other *Endpoint) bool { return other == &endpoint })
	})
}

// AddHost lets the API server reach a loopback address, as that of a Node, until the test ends.
func (c *Cluster) AddHost(address string) {
	c.services.hosts.Store(address, true)
	c.t.Cleanup(func() { c.services.hosts.Delete(address) })
}

func (s *server) route(ctx context.Context, target string) string {
	if _, isHost := s.services.hosts.Load(target); isHost {
		return target
	}
	s.services.Lock()
	endpoints := slices.Clone(s.services.endpoints)
	s.services.Unlock()
	if len(endpoints) == 0 {
		return ""
	}
	all, err := kubernetes.NewForConfigOrDie(s.config).CoreV1().Services("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return ""
	}
	for _, service := range all.Items {
		for _, port := range service.Spec.Ports {
			if fmt.Sprint(service.Spec.ClusterIP, ":", port.Port) != target {
				continue
			}
			for _, endpoint := range slices.Backward(endpoints) {
				if address := (*endpoint)(service, port); address != "" {
					return address
				}
			}
		}
	}
	return ""
}

func (s *server) tunnel(w http.ResponseWriter, r *http.Request) {
	address := s.route(r.Context(), r.Host)
	if address == "" {
		http.Error(w, "the Service has no endpoint", http.StatusServiceUnavailable)
		return
	}
	pod, err := net.Dial("tcp", address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer func() { _ = pod.Close() }()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = client.Close() }()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(pod, client)
		_ = pod.Close()
	}()
	_, _ = io.Copy(client, pod)
}
