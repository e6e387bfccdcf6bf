// Package apiserver runs a throw-away etcd and kube-apiserver, fills them with objects as users have
// them, and tells what has changed since.
//
// It does not use envtest, which adds a -kubeconfig flag to every test that links it, and lets any
// user of the machine reach etcd.
package apiserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/keyutil"

	"github.com/hookset/hookset/lib/internal/tools/host"
)

const (
	// startTimeout is long, since a busy machine may start many servers at once.
	startTimeout = 3 * time.Minute
	// maxSocketPath is the limit of macOS, which is just below that of Linux.
	maxSocketPath = 103
	// etcd takes a socket's name only in the form of a host with a port.
	etcdSocket, etcdPeerSocket = "etcd:0", "etcd-peer:0"
)

// A Server is etcd and kube-apiserver, with nothing in them but their own objects.
type Server struct {
	// Tools is the folder of kube-apiserver, which often holds kubectl too.
	Tools string
	Port  string

	programs               host.Servers
	flags                  []string
	dir                    string
	tokens                 map[User]string
	etcd, apiServer        process
	removeDir, releasePort func()
}

// Start returns once the API server is ready. The flags are for kube-apiserver, and win over its usual ones.
func Start(ctx context.Context, flags ...string) (*Server, error) {
	programs, err := host.FindServers(ctx)
	if err != nil {
		return nil, err
	}
	s := &Server{Tools: filepath.Dir(programs.APIServer), programs: programs, flags: flags}
	if s.Port, s.releasePort, err = host.ReservePort(); err != nil {
		return nil, err
	}
	if s.dir, s.removeDir, err = host.TempDir(); err != nil {
		s.releasePort()
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// Stop ends both servers, and removes their data.
func (s *Server) Stop() {
	s.apiServer.stop()
	s.etcd.stop()
	s.removeDir()
	s.releasePort()
}

// Restart stops the API server, calls meanwhile, and starts it again on the same address and data.
func (s *Server) Restart(ctx context.Context, meanwhile func()) error {
	s.apiServer.stop()
	meanwhile()
	return s.startAPIServer(ctx)
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Server) start(ctx context.Context) error {
	if socket := s.path(etcdSocket); len(socket) > maxSocketPath {
		return fmt.Errorf("the path %s is too long for a socket; set TMPDIR to a shorter folder", socket)
	}
	if err := s.startEtcd(ctx); err != nil {
		return err
	}
	if err := s.writeCredentials(); err != nil {
		return err
	}
	return s.startAPIServer(ctx)
}

func (s *Server) writeCredentials() error {
	s.tokens = map[User]string{Admin: rand.Text(), Operator: rand.Text()}
	tokens := fmt.Sprintf("%s,admin,admin,system:masters\n%s,system:serviceaccount:%[3]s:%[3]s,operator,system:serviceaccounts\n",
		s.tokens[Admin], s.tokens[Operator], AccountName)
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(s.path("tokens.csv"), []byte(tokens), 0o600), os.WriteFile(s.path("accounts.key"), key, 0o600))
}

// startEtcd gives etcd sockets in a private folder, since it asks for no credentials.
func (s *Server) startEtcd(ctx context.Context) (err error) {
	client, peer := "unix://"+etcdSocket, "unix://"+etcdPeerSocket
	s.etcd, err = s.launch(s.programs.Etcd, "--data-dir=etcd-data", "--unsafe-no-fsync",
		"--listen-client-urls="+client, "--advertise-client-urls="+client,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	if err != nil {
		return err
	}
	store := newStore(s.path(etcdSocket))
	defer store.close()
	return s.etcd.await(ctx, func(ctx context.Context) error {
		_, err := store.revision(ctx)
		return err
	})
}

func (s *Server) startAPIServer(ctx context.Context) (err error) {
	usual := []string{
		"--etcd-servers=unix://" + s.path(etcdSocket), "--cert-dir=.",
		"--bind-address=" + host.Loopback, "--advertise-address=" + host.Loopback, "--secure-port=" + s.Port,
		"--endpoint-reconciler-type=none", // an Endpoints object may not hold a loopback address
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--allow-privileged",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		"--service-cluster-ip-range=10.96.0.0/12",
		"--disable-admission-plugins=ServiceAccount", // no controller makes the account "default"
	}
	if s.apiServer, err = s.launch(s.programs.APIServer, slices.Concat(usual, s.flags)...); err != nil {
		return err
	}
	return s.apiServer.await(ctx, s.checkReady)
}

// checkReady also waits for the namespaces that the API server makes a moment after it is ready.
func (s *Server) checkReady(ctx context.Context) error {
	client, err := discovery.NewDiscoveryClientForConfig(s.restConfig(Admin))
	if err != nil {
		return err
	}
	const namespaces = "/api/v1/namespaces/"
	for _, path := range []string{"/readyz", namespaces + "default", namespaces + "kube-system", namespaces + "kube-public", namespaces + "kube-node-lease"} {
		if err := client.RESTClient().Get().AbsPath(path).MaxRetries(0).Do(ctx).Error(); err != nil {
			return err
		}
	}
	return nil
}

type process struct {
	host.Server
	name, log string
}

func (s *Server) launch(program string, args ...string) (process, error) {
	p := process{name: filepath.Base(program), log: s.path(filepath.Base(program) + ".log")}
	log, err := os.Create(p.log)
	if err != nil {
		return process{}, err
	}
	defer func() { _ = log.Close() }() // the process has its own copy
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	// Nothing else is passed on: etcd takes ETCD_ variables for flags, and both would use a proxy.
	cmd.Env = []string{"GOGC=" + os.Getenv("GOGC"), "GOMAXPROCS=" + os.Getenv("GOMAXPROCS")}
	cmd.Stdout = log
	cmd.Stderr = log
	if p.Server, err = host.StartServer(cmd); err != nil {
		return process{}, err
	}
	return p, nil
}

func (p process) stop() {
	if p.Stop != nil {
		p.Stop()
	}
}

func (p process) await(ctx context.Context, checkReady func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		attempt, cancelAttempt := context.WithTimeout(ctx, 5*time.Second)
		err := checkReady(attempt)
		cancelAttempt()
		if err == nil {
			return nil
		}
		select {
		case <-p.Ended:
			return p.causeOfEnd()
		case <-ctx.Done():
			return fmt.Errorf("%s has not become ready: %w", p.name, err)
		case <-time.After(25 * time.Millisecond):
		}
	}
}

func (p process) causeOfEnd() error {
	content, _ := os.ReadFile(p.log) // without it there is only less to say
	log := strings.TrimSpace(string(content))
	return fmt.Errorf("%s has ended: %.500s", p.name, log[strings.LastIndex(log, "\n")+1:])
}
