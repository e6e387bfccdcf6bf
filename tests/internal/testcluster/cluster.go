// Package testcluster adds users, an audit log and helpers for objects to the API server of hooktest.
package testcluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hookset/hookset/lib/hooktest"
	"github.com/hookset/hookset/tests/internal/programs"
)

// OperatorsEnv names the folder with the operators' binaries. tests/run sets it.
const OperatorsEnv = "HOOKSET_TEST_OPERATORS"

// SkipNotice says what a plain go test leaves out.
const SkipNotice = "skipped: the end-to-end tests need kube-apiserver, etcd and the operators; tests/run gets them and runs everything"

// auditPolicy records what the programs under test ask for, and not what the test itself does.
// Nor does it record the Lease and the status, which hookset-operator writes on a timer.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules:
- {level: None, users: [admin, "system:apiserver", "system:anonymous"]}
- {level: None, resources: [{group: coordination.k8s.io}]}
- {level: None, resources: [{group: "", resources: [configmaps], resourceNames: [hookset-status]}]}
- {level: Metadata}
`

// A Cluster is an API server with an administrator's client. Its methods end the test on an error.
type Cluster struct {
	Config *rest.Config
	// AdminKubeconfig is the path of a kubeconfig whose requests are not recorded.
	AdminKubeconfig string

	t testing.TB
	*server
	// home has kubectl's cache of kinds.
	home string
	// auditStart is the length of the audit log when the test got the server.
	auditStart int64
}

// A server is the part of a Cluster that can serve one test after another.
type server struct {
	process   *hooktest.Server
	config    *rest.Config
	authority authority
	client    dynamic.Interface
	auditLog  string
	services  services
}

// SkipUnlessSetUp keeps a plain go test from fetching servers.
func SkipUnlessSetUp(t testing.TB) {
	t.Helper()
	if os.Getenv(OperatorsEnv) == "" {
		t.Skip(SkipNotice)
	}
}

// Start returns a cluster on a server of its own, which stops with the test. The flags are added to the API server's.
func Start(t testing.TB, flags ...string) *Cluster {
	t.Helper()
	SkipUnlessSetUp(t)
	return startServer(t, flags...).clusterFor(t)
}

func startServer(t testing.TB, flags ...string) *server {
	t.Helper()
	dir := t.TempDir()
	s := &server{auditLog: filepath.Join(dir, "audit.log"), authority: newAuthority(t)}
	s.process = hooktest.StartServer(t, append(flags, s.startProxy(t),
		"--client-ca-file="+programs.WriteFile(t, filepath.Join(dir, "clients.crt"), string(s.authority.encoded())),
		"--audit-policy-file="+programs.WriteFile(t, filepath.Join(dir, "audit.yaml"), auditPolicy),
		"--audit-log-maxsize=2000",
		"--audit-log-path="+s.auditLog)...)
	s.connect(t, s.process.Kubeconfig)
	return s
}

// Connect returns a cluster that was started elsewhere. It has no audit log and no other users.
func Connect(t testing.TB, kubeconfig string) *Cluster {
	t.Helper()
	s := &server{}
	s.connect(t, kubeconfig)
	return &Cluster{Config: s.config, AdminKubeconfig: kubeconfig, t: t, server: s, home: t.TempDir()}
}

func (s *server) connect(t testing.TB, kubeconfig string) {
	t.Helper()
	var err error
	s.config, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	programs.Must(t, err)
	s.config.QPS = -1
	s.config.WarningHandler = rest.NoWarnings{}
	s.client, err = dynamic.NewForConfig(s.config)
	programs.Must(t, err)
}

func (s *server) clusterFor(t testing.TB) *Cluster {
	c := &Cluster{Config: s.config, AdminKubeconfig: s.process.Kubeconfig, t: t, server: s, home: t.TempDir()}
	c.auditStart = c.AuditSize()
	return c
}

// Restart stops the API server, calls meanwhile, and starts it again on the same address and data.
func (c *Cluster) Restart(meanwhile func()) {
	c.t.Helper()
	c.process.Restart(meanwhile)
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
	for line := range strings.Lines(programs.ReadFile(c.t, c.auditLog)[c.auditStart:]) {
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

var waitLimit, shortestPause = 2 * time.Minute, 50 * time.Millisecond

// SlowDown has all waits last longer and ask less often, for a cluster on emulated machines.
func SlowDown() { waitLimit, shortestPause = 6*time.Minute, 3*time.Second }

// Eventually waits for a condition. Its deadline only ends a test that would hang.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(waitLimit)
	for began := time.Now(); !condition(); began = time.Now() {
		if began.After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		// A costly condition, such as one that starts a program, must leave the cores to what it waits for.
		time.Sleep(max(min(time.Since(began), time.Second), shortestPause))
	}
}
