package simulate

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/hookset/hookset/lib/internal/tools/program"
)

var errNeedsReal = errors.New("it talks to the API server itself, with kubectl or another client, which the cluster in memory " +
	"cannot serve; it needs hookctl run --real, or Scenario.Real in hooktest")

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
exit 1
`

// A tripwire is the only cluster that a hook's own client can reach. It refuses every request, and
// remembers it: a script may ignore kubectl's failure, and would then seem to have nothing to change.
type tripwire struct {
	server *http.Server
	// tripped is a file, so that missingKubectl can make it too.
	tripped string
}

func layTripwire(dir string, access *program.Access) (*tripwire, error) {
	access.Tools = filepath.Join(dir, "tools")
	if err := os.Mkdir(access.Tools, 0o700); err != nil {
		return nil, err
	}
	// A process that is forked meanwhile would hold the script open, and it could not be run.
	syscall.ForkLock.RLock()
	err := os.WriteFile(filepath.Join(access.Tools, "kubectl"), []byte(missingKubectl), 0o700)
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	prefix := "/" + rand.Text() // tells the hooks from a program that probes open ports
	t := &tripwire{tripped: filepath.Join(access.Tools, "tripped")}
	t.server = &http.Server{ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// Some builds of kubectl ask for the version first, also for a command that needs no cluster.
		if strings.HasPrefix(request.URL.Path, prefix) && !strings.HasSuffix(request.URL.Path, "/version") {
			_ = os.WriteFile(t.tripped, nil, 0o600) // the folder is gone only if the hooks have ended
		}
		http.Error(w, "this hook needs hookctl run --real", http.StatusForbidden)
	})}
	go func() { _ = t.server.Serve(listener) }() // it ends with Close
	kubeconfig := fmt.Sprintf(tripwireKubeconfig, "http://"+listener.Addr().String()+prefix)
	return t, os.WriteFile(access.Kubeconfig(), []byte(kubeconfig), 0o600)
}

func (t *tripwire) check() error {
	if _, err := os.Stat(t.tripped); err == nil {
		return errNeedsReal
	}
	return nil
}

func (t *tripwire) remove() {
	if t != nil {
		_ = t.server.Close() // nothing is lost with it
	}
}
