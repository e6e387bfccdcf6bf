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

	"github.com/hookset/hookset/lib/internal/tools/cleanup"
)

const tripwireKubeconfig = `apiVersion: v1
kind: Config
current-context: memory
contexts: [{name: memory, context: {cluster: memory, user: memory}}]
clusters: [{name: memory, cluster: {server: %q}}]
users: [{name: memory, user: {}}]
`

// missingKubectl stands in on a machine without kubectl.
const missingKubectl = `#!/bin/sh
: >"${0%/*}/tripped"
echo "this hook calls kubectl, and needs hookctl run --real" >&2
exit 1
`

// A Tripwire is the cluster of a hook that is given no real one. It refuses every request, and
// remembers it: a script may ignore kubectl's failure, and would then seem to have nothing to change.
// An empty kubeconfig would not do, since kubectl then tries localhost:8080.
type Tripwire struct {
	// Access leads here.
	Access Access

	server    *http.Server
	removeDir func()
}

// LayTripwire starts one, which must be removed.
func LayTripwire() (*Tripwire, error) {
	dir, removeDir, err := cleanup.TempDir()
	if err != nil {
		return nil, err
	}
	t := &Tripwire{server: &http.Server{ReadHeaderTimeout: time.Second}, removeDir: removeDir}
	if err := t.start(dir); err != nil {
		t.Remove()
		return nil, err
	}
	return t, nil
}

func (t *Tripwire) start(dir string) (err error) {
	if t.Access.Home, err = NewHome(dir); err != nil {
		return err
	}
	t.Access.Tools = filepath.Join(dir, "tools")
	if err := os.Mkdir(t.Access.Tools, 0o700); err != nil {
		return err
	}
	// A process that is forked meanwhile would hold the script open, and it could not be run.
	syscall.ForkLock.RLock()
	err = os.WriteFile(filepath.Join(t.Access.Tools, "kubectl"), []byte(missingKubectl), 0o700)
	syscall.ForkLock.RUnlock()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	prefix := "/" + rand.Text() // tells the hooks from a program that probes open ports
	t.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// Some builds of kubectl ask for the version first, also for a command that needs no cluster.
		if strings.HasPrefix(request.URL.Path, prefix) && !strings.HasSuffix(request.URL.Path, "/version") {
			_ = os.WriteFile(t.mark(), nil, 0o600) // the folder is gone only if the hooks have ended
		}
		http.Error(w, "this hook needs hookctl run --real", http.StatusForbidden)
	})
	go func() { _ = t.server.Serve(listener) }() // it ends with Close
	kubeconfig := fmt.Sprintf(tripwireKubeconfig, "http://"+listener.Addr().String()+prefix)
	return os.WriteFile(t.Access.Kubeconfig(), []byte(kubeconfig), 0o600)
}

// mark is a file, so that missingKubectl can make it too.
func (t *Tripwire) mark() string { return filepath.Join(t.Access.Tools, "tripped") }

// Tripped reports whether a hook has sent a request.
func (t *Tripwire) Tripped() bool {
	_, err := os.Stat(t.mark())
	return err == nil
}

// Remove stops the server and removes the folders.
func (t *Tripwire) Remove() {
	_ = t.server.Close() // nothing is lost with it
	t.removeDir()
}
