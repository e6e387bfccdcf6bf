package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/seeds"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

func TestFailingSeedsDoNotStopAHealthyOne(t *testing.T) {
	master, remote, kubeconfig := startMasterAndSeed(t)
	var redirected atomic.Int32
	elsewhere := strings.Split(seeds.Serve(t, func(http.ResponseWriter, *http.Request) { redirected.Add(1) }), `"`)[1]
	standIn := func(handler http.HandlerFunc) string { return seeds.Kubeconfig(seeds.Serve(t, handler), "") }
	failing := map[string]struct{ kubeconfig, cause string }{
		"hangs":     {standIn(seeds.Hang), "no answer within 3s"},
		"refuses":   {seeds.Kubeconfig(`server: "https://127.0.0.1:`+testoperator.ReservePort(t)+`"`, ""), "connection refused"},
		"forbids":   {remote.Kubeconfig("nobody"), "403 Forbidden"},
		"untrusted": {seeds.Kubeconfig(`server: "`+elsewhere+`"`, ""), "certificate is not trusted"},
		"no-crds":   {testcluster.Borrow(t).Kubeconfig("master", "system:masters"), "CRD seeds.kubermatic.k8c.io is not installed"},
		"redirects": {standIn(func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere, http.StatusFound) }), "redirect"},
		"floods":    {standIn(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 17<<20)) }), "exceeds 16 MiB"},
		"echoes": {standIn(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Warning", `299 - "`+r.Header.Get("Authorization")+`"`)
			http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
		}), "401 Unauthorized"},
	}
	for name, bad := range failing {
		seeds.Add(master, name, bad.kubeconfig)
	}
	seeds.Add(master, "healthy", kubeconfig)
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond, "HOOKSET_SEED_TIMEOUT=3s").Start()
	op.AwaitMetric(seedGauge("synced", "healthy", "1"))
	remote.Expect(configuration, "kind", configuration.Kind)
	op.NextOperations(seedSync) // a repeat must not add Events
	for name, bad := range failing {
		awaitWarning(t, master, name, bad.cause)
		op.AwaitMetric(seedGauge("failed", name, "1"))
	}
	if redirected.Load() > 0 {
		t.Error("a request reached a server that no trusted kubeconfig names")
	}
	op.ExpectNoErrors()
	expectNoneIn(t, op.Log()+fmt.Sprint(master.List(events)), seeds.Token)
}

func TestBadKubeconfigsAreRefusedUnused(t *testing.T) {
	master := start(t)
	seeds.Prepare(master)
	var requests atomic.Int32
	server := seeds.Serve(t, func(http.ResponseWriter, *http.Request) { requests.Add(1) })
	dir := t.TempDir()
	ran, file := filepath.Join(dir, "ran"), programs.WriteFile(t, filepath.Join(dir, "file"), "local")
	usable := seeds.Kubeconfig(server, "")
	causes := map[string]string{}
	for name, bad := range map[string]struct{ kubeconfig, cause string }{
		"empty":         {"", "is empty"},
		"broken":        {strings.Replace(usable, "token: ", "client-key-data: {}, token: [", 1), "not valid"},
		"no-context":    {strings.Replace(usable, "current-context: x", "", 1), "no current context"},
		"plain-http":    {strings.Replace(usable, "https:", "http:", 1), "not an https URL"},
		"exec":          {seeds.Kubeconfig(server, `exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: touch, args: [`+ran+`]}`), "uses exec"},
		"unused-exec":   {strings.Replace(usable, "users: [", "users: [{name: other, user: {exec: {command: x}}}, ", 1), "kubectl config view --minify"},
		"auth-provider": {seeds.Kubeconfig(server, `auth-provider: {name: oidc}`), "uses auth-provider"},
		"token-file":    {seeds.Kubeconfig(server, `tokenFile: `+file), "a local file"},
		"key-file":      {seeds.Kubeconfig(server, `client-key: `+file), "a local file"},
		"cert-file":     {seeds.Kubeconfig(server, `client-certificate: `+file), "a local file"},
		"ca-file":       {seeds.Kubeconfig(server+`, certificate-authority: `+file, ""), "a local file"},
	} {
		seeds.Add(master, name, bad.kubeconfig)
		causes[name] = bad.cause
	}
	master.Create(testcluster.Secret(seeds.Namespace, "release"), `{type: helm.sh/release.v1, data: {kubeconfig: `+base64Of(usable)+`}}`)
	for name, bad := range map[string]struct{ reference, cause string }{
		"no-secret":              {`{name: missing}`, "does not exist"},
		"helm-release":           {`{name: release}`, "does not exist"},
		"no-key":                 {`{name: exec-kubeconfig, fieldPath: other}`, `has no key \"other\"`},
		"elsewhere":              {`{name: a, namespace: default}`, "outside the watched namespace"},
		strings.Repeat("n", 253): {`text`, "name is empty"},
	} {
		master.Create(seed(name), `spec: {kubeconfig: `+bad.reference+`}`)
		causes[name] = bad.cause
	}
	op := testoperator.Shell(t, master, []string{seedSync}, everySecond).Start()
	op.NextOperations(seedSync)
	for name, cause := range causes {
		awaitWarning(t, master, name, cause)
		master.Expect(seed(name), finalizers, "")
	}
	if _, err := os.Stat(ran); err == nil || requests.Load() > 0 {
		t.Errorf("a refused kubeconfig was used: %d requests, command run: %v", requests.Load(), err == nil)
	}
	op.ExpectNoErrors()
	expectNoneIn(t, op.Log()+fmt.Sprint(master.List(events)), seeds.Token)
}
