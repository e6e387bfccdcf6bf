package e2e

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/rest"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// A watchProxy stands between an operator and the API server, and disturbs only watches.
type watchProxy struct {
	kubeconfig string
	stalled    sync.RWMutex
	// expiries counts the calls of expire.
	expiries atomic.Int64
}

func startWatchProxy(t *testing.T, c *testcluster.Cluster) *watchProxy {
	p := &watchProxy{}
	target, err := url.Parse(c.Config.Host)
	programs.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.Transport, err = rest.TransportFor(c.Config)
	programs.Must(t, err)
	proxy.ModifyResponse = func(response *http.Response) error {
		if response.Request.URL.Query().Has("watch") && response.StatusCode == http.StatusOK {
			response.Body = &watchBody{ReadCloser: response.Body, proxy: p, expiries: p.expiries.Load()}
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	p.kubeconfig = tempFile(t, `{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: "`+server.URL+`"}}]}`)
	return p
}

// stall holds all events back until resume is called.
func (p *watchProxy) stall() (resume func()) {
	p.stalled.Lock()
	return sync.OnceFunc(p.stalled.Unlock)
}

// expire ends each watch in the place of its next event, as a server does whose history no longer goes back so far.
func (p *watchProxy) expire() { p.expiries.Add(1) }

type watchBody struct {
	io.ReadCloser
	proxy    *watchProxy
	expiries int64
	// isInEvent is set while a line has been passed on in part.
	isInEvent bool
}

func (b *watchBody) Read(buffer []byte) (int, error) {
	count, err := b.ReadCloser.Read(buffer)
	b.proxy.stalled.RLock()
	defer b.proxy.stalled.RUnlock()
	if b.proxy.expiries.Load() != b.expiries && !b.isInEvent {
		return copy(buffer, `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}}`+"\n"), io.EOF
	}
	if count > 0 {
		b.isInEvent = buffer[count-1] != '\n'
	}
	return count, err
}

// A writerHook runs every second, and asks for whatever it is given.
type writerHook struct {
	*testoperator.Operator
	t     *testing.T
	c     *testcluster.Cluster
	dir   string
	asked int
}

// startWriter gives the hook's schedule the snapshots of the bindings that shown lists.
func startWriter(t *testing.T, c *testcluster.Cluster, kubeconfig, shown, watches string) *writerHook {
	w := &writerHook{t: t, c: c, dir: t.TempDir()}
	if shown != "" {
		shown = ", includeSnapshotsFrom: [" + shown + "]"
	}
	script := bashHook(t, `schedule: [{name: tick, crontab: "* * * * * *", allowFailure: true`+shown+`}], kubernetes: [`+watches+`]`,
		`if [[ -e `+w.dir+`/next ]] && grep -q '"tick"' "$BINDING_CONTEXT_PATH"; then cp "$BINDING_CONTEXT_PATH" `+w.dir+`/seen; mv `+w.dir+`/next "$KUBERNETES_PATCH_PATH"; fi`)
	w.Operator = testoperator.Scripts(t, kubeconfig, map[string]string{"writer": script}).With("OBJECT_PATCHER_KUBE_CLIENT_QPS=1000", "GOGC=off").Start()
	return w
}

// ask returns once all operations have been tried, with the snapshots of the run that has asked for them.
func (w *writerHook) ask(operations ...string) gjson.Result {
	w.t.Helper()
	w.asked++
	mark := configMap(fmt.Sprint("mark-", w.asked))
	last := `{operation: Create, object: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: ` + mark.Name + `}}}`
	programs.Must(w.t, os.Rename(programs.WriteFile(w.t, w.dir+"/new", strings.Join(append(operations, last), "\n---\n")), w.dir+"/next"))
	w.c.Await(mark, "kind", mark.Kind)
	return gjson.Get(programs.ReadFile(w.t, w.dir+"/seen"), `#(binding=="tick").snapshots`)
}

// onObject is an operation on an object of the namespace default.
func onObject(operation, kind, name, rest string) string {
	return fmt.Sprintf(`{operation: %s, kind: %s, namespace: default, name: %s, %s}`, operation, kind, name, rest)
}
