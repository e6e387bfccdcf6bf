// Package testcluster starts a real kube-apiserver and etcd on loopback for one test.
package testcluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/tidwall/gjson"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/hookset/hookset/tests/internal/programs"
)

// OperatorsEnv names the folder with the operators' binaries. tests/run sets it.
const OperatorsEnv = "HOOKSET_TEST_OPERATORS"

// SkipNotice says what a plain go test leaves out.
const SkipNotice = "skipped: the end-to-end tests need kube-apiserver, etcd and the operators; tests/run gets them and runs everything"

// auditPolicy records what the programs under test ask for, and not what the test itself does.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules:
- {level: None, users: [admin, "system:apiserver", "system:anonymous"]}
- {level: Metadata}
`

// A Cluster is an API server with an administrator's client. Its methods end the test on an error.
type Cluster struct {
	Config *rest.Config
	// AdminKubeconfig is the path of a kubeconfig whose requests are not recorded.
	AdminKubeconfig string

	t        testing.TB
	env      *envtest.Environment
	client   dynamic.Interface
	auditLog string
}

// Start returns a cluster that stops with the test.
func Start(t testing.TB) *Cluster {
	t.Helper()
	if os.Getenv(OperatorsEnv) == "" {
		t.Skip(SkipNotice)
	}
	log.SetLogger(logr.Discard())
	dir := t.TempDir()
	c := &Cluster{t: t, auditLog: filepath.Join(dir, "audit.log")}
	existing := false // whatever USE_EXISTING_CLUSTER says: these tests delete Nodes
	c.env = &envtest.Environment{
		UseExistingCluster:       &existing,
		ControlPlaneStartTimeout: 3 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
	}
	server := c.env.ControlPlane.GetAPIServer()
	server.CertDir = dir // kept across Restart
	server.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("shutdown-watch-termination-grace-period", "1s").
		Set("audit-policy-file", programs.WriteFile(t, filepath.Join(dir, "audit.yaml"), auditPolicy)).
		Set("audit-log-maxsize", "2000").
		Set("audit-log-path", c.auditLog)
	var err error
	c.Config, err = c.env.Start()
	programs.Must(t, err)
	t.Cleanup(func() { programs.Must(t, c.env.Stop()) })
	c.Config.QPS = -1
	c.Config.WarningHandler = rest.NoWarnings{}
	c.client, err = dynamic.NewForConfig(c.Config)
	programs.Must(t, err)
	c.AdminKubeconfig = programs.WriteFile(t, filepath.Join(dir, "kubeconfig"), c.Kubeconfig("admin", "system:masters"))
	Eventually(t, "the default namespaces", func() bool {
		return c.Get(Namespace("kube-system")).Exists() && c.Get(Namespace("default")).Exists()
	})
	return c
}

// Restart stops the API server, calls meanwhile, and starts it again on the same address and data.
func (c *Cluster) Restart(meanwhile func()) {
	c.t.Helper()
	programs.Must(c.t, c.env.ControlPlane.APIServer.Stop())
	meanwhile()
	programs.Must(c.t, c.env.ControlPlane.APIServer.Start())
}

// A Request is one API call on an object, other than a watch, by a program under test.
type Request struct {
	Verb, Resource, Name string
	Code                 int64
	Answered             time.Time
}

// Requests returns all such calls so far.
func (c *Cluster) Requests() (requests []Request) {
	c.t.Helper()
	for line := range strings.Lines(programs.ReadFile(c.t, c.auditLog)) {
		fields := gjson.GetMany(line, "verb", "objectRef.resource", "objectRef.name", "responseStatus.code", "stageTimestamp")
		if fields[1].Exists() && fields[0].Str != "watch" {
			requests = append(requests, Request{fields[0].Str, fields[1].Str, fields[2].Str, fields[3].Int(), fields[4].Time()})
		}
	}
	return requests
}

// AuditSize grows with every call by a program under test, and is cheap to ask for.
func (c *Cluster) AuditSize() int64 {
	c.t.Helper()
	info, err := os.Stat(c.auditLog)
	programs.Must(c.t, err)
	return info.Size()
}

// Writes returns the Requests that ask for a change.
func (c *Cluster) Writes() (writes []Request) {
	c.t.Helper()
	for _, request := range c.Requests() {
		if request.Verb != "get" && request.Verb != "list" {
			writes = append(writes, request)
		}
	}
	return writes
}

// Eventually waits for a condition. Its deadline only ends a test that would hang.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
