// Package seeds builds Kubermatic objects and misbehaving seed clusters for tests.
package seeds

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

// Namespace is the one that seed-sync watches by default.
const Namespace = "kubermatic"

// Token is in every kubeconfig of this package, so that tests can search for a leak.
const Token = "planted-seed-token"

// Seed names a Seed.
func Seed(name string) hook.Ref {
	return hook.Ref{APIVersion: "kubermatic.k8c.io/v1", Kind: "Seed", Namespace: Namespace, Name: name}
}

// Configuration names the KubermaticConfiguration.
var Configuration = hook.Ref{APIVersion: "kubermatic.k8c.io/v1", Kind: "KubermaticConfiguration", Namespace: Namespace, Name: "kubermatic"}

// Secret names the kubeconfig Secret that Add gives a Seed.
func Secret(seed string) hook.Ref { return testcluster.Secret(Namespace, seed+"-kubeconfig") }

// DefineKinds installs the two CRDs.
func DefineKinds(c *testcluster.Cluster) {
	c.DefineKind(Seed(""), testcluster.AnySchema)
	c.DefineKind(Configuration, testcluster.AnySchema)
}

// Prepare makes a cluster a master with no Seeds.
func Prepare(c *testcluster.Cluster) {
	DefineKinds(c)
	c.Create(testcluster.Namespace(Namespace), "{}")
}

// Add creates a Seed and its Secret.
func Add(master *testcluster.Cluster, name, kubeconfig string) {
	master.Create(Secret(name), fmt.Sprintf(`data: {kubeconfig: "%s"}`, base64.StdEncoding.EncodeToString([]byte(kubeconfig))))
	master.Create(Seed(name), `spec: {country: DE, kubeconfig: {name: `+Secret(name).Name+`}}`)
}

// Kubeconfig writes a kubeconfig from the YAML members of its one cluster and its one user.
func Kubeconfig(cluster, user string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: x
contexts: [{name: x, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {%s}}]
users: [{name: u, user: {token: %s, %s}}]
`, cluster, Token, user)
}

// Serve starts a stand-in for a seed on loopback, and returns the cluster argument for Kubeconfig.
func Serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return fmt.Sprintf(`server: %q, certificate-authority-data: %s`, server.URL, base64.StdEncoding.EncodeToString(authority))
}

// Hang never answers.
func Hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// Intercept returns a kubeconfig that reaches the cluster of another, after before has seen each request.
func Intercept(t testing.TB, kubeconfig string, before func(*http.Request)) string {
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
	programs.Must(t, err)
	target, err := url.Parse(config.Host)
	programs.Must(t, err)
	transport, err := rest.TransportFor(config)
	programs.Must(t, err)
	proxy := &httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) {
		before(r.In)
		r.SetURL(target)
		r.Out.Header.Del("Authorization")
	}}
	return Kubeconfig(Serve(t, proxy.ServeHTTP), "")
}
