package program

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/hookset/hookset/lib/internal/tools/host"
)

const stubKubeconfig = `apiVersion: v1
kind: Config
current-context: memory
contexts: [{name: memory, context: {cluster: memory, user: memory}}]
clusters: [{name: memory, cluster: {server: %q}}]
users: [{name: memory, user: {}}]
`

// missingKubectl stands in on a machine without kubectl.
const missingKubectl = `#!/bin/sh
: >"${0%/*}/called"
echo "this hook calls kubectl, and needs hookctl run --real" >&2
exit 1
`

// StartStub gives the cluster of a hook that has no real one. The stub refuses every request, and
// remembers it: a script may ignore kubectl's failure, and would then seem to have nothing to change.
// An empty kubeconfig would not do, since kubectl then tries localhost:8080.
func StartStub() (_ Access, stop func(), _ error) {
	dir, removeDir, err := host.TempDir()
	if err != nil {
		return Access{}, nil, err
	}
	server := &http.Server{ReadHeaderTimeout: time.Second}
	stop = func() {
		_ = server.Close() // nothing is lost with it
		removeDir()
	}
	access, err := serveStub(server, dir)
	if err != nil {
		stop()
	}
	return access, stop, err
}

// needAccess starts a stub for one call, unless the Launch has a cluster already.
func (l *Launch) needAccess() (stop func(), err error) {
	if l.Access.Home != "" {
		return func() {}, nil
	}
	l.Access, stop, err = StartStub()
	return stop, err
}

func serveStub(server *http.Server, dir string) (a Access, err error) {
	if a.Home, err = NewHome(dir); err != nil {
		return a, err
	}
	a.Tools = filepath.Join(dir, "tools")
	if err := os.Mkdir(a.Tools, 0o700); err != nil {
		return a, err
	}
	// A process that is forked meanwhile would hold the script open, and it could not be run.
	syscall.ForkLock.RLock()
	err = os.WriteFile(filepath.Join(a.Tools, "kubectl"), []byte(missingKubectl), 0o700)
	syscall.ForkLock.RUnlock()
	if err != nil {
		return a, err
	}
	listener, err := net.Listen("tcp", host.Loopback+":0")
	if err != nil {
		return a, err
	}
	prefix := "/" + rand.Text() // tells the hooks from a program that probes open ports
	mark := a.mark()
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// Some builds of kubectl ask for the version first, also for a command that needs no cluster.
		if strings.HasPrefix(request.URL.Path, prefix) && !strings.HasSuffix(request.URL.Path, "/version") {
			_ = os.WriteFile(mark, nil, 0o600) // the folder is gone only if the hooks have ended
		}
		http.Error(w, "this hook needs hookctl run --real", http.StatusForbidden)
	})
	go func() { _ = server.Serve(listener) }() // it ends with Close
	return a, os.WriteFile(a.Kubeconfig(), fmt.Appendf(nil, stubKubeconfig, "http://"+listener.Addr().String()+prefix), 0o600)
}

// mark is a file, so that missingKubectl can make it too.
func (a Access) mark() string { return filepath.Join(a.Tools, "called") }

// StubWasCalled reports whether a hook has sent a request to the stub.
func (a Access) StubWasCalled() bool {
	_, err := os.Stat(a.mark())
	return err == nil
}
