package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookset/hookset/tests/internal/manual"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const apiToken = "planted-api-token"

func leaseUntil(end time.Time) string {
	return fmt.Sprintf(`{metadata: {labels: {example.com/lease: ""}}, data: {expires: %q}}`, end.Format(time.RFC3339))
}

func TestExpiringOperatorOfTheGuide(t *testing.T) {
	c := start(t)
	var hasRecovered atomic.Bool
	recordings := t.TempDir()
	api := startOutsideAPI(t, func(name string, r *http.Request) int {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+apiToken:
			return http.StatusUnauthorized
		case name == "stuck" && !hasRecovered.Load():
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	})
	p := newProject(t, c)
	binary := programs.WriteFile(t, filepath.Join(p.image, "expire"), programs.ReadFile(t, programs.Build(t, "docs/example/expire")))
	p.env = append(p.env, "TOKEN="+apiToken, "API_TOKEN="+apiToken)
	commands := manual.Commands(t, "docs/guides/timers.md", "Install it with the token")
	own := strings.NewReplacer("./hooks/expire", binary, "https://leases.example.org", api.url, testoperator.Hookset, testoperator.Under(t))
	programs.WriteFile(t, filepath.Join(p.dir, "hookset.yaml"), own.Replace(pageConfig(t, "docs/guides/timers.md")))
	printed := p.run("exec 2>&1\n" + commands + "cat charts/expire/*.* charts/expire/.hookctl-* charts/expire/templates/*; helm get all expire --namespace expire")
	expectNoneIn(t, printed, apiToken)
	op := p.pod("expire").With(eventsOnly, "HOOKSET_RETRY=@every 24h", "HOOKSET_RECORD_DIR="+recordings).Start()
	op.AwaitMetric(pending("expire", "0"))

	// Only a tick can bring this run.
	end := time.Now().Add(3 * time.Second).Truncate(time.Second)
	c.Create(configMap("soon"), leaseUntil(end))
	c.AwaitGone(configMap("soon"))
	if first := api.callsFor("soon")[0]; first.Before(end) {
		t.Errorf("the first call came at %s, before the lease ended at %s", first, end)
	}

	c.Create(configMap("other"), leaseUntil(end.Add(time.Hour)))
	c.Create(configMap("stuck"), leaseUntil(end))
	op.AwaitMetric(`hookset_failing_attempts{hook="expire"} 1`)
	for event := range 40 {
		c.Patch(configMap("other"), leaseUntil(end.Add(2*time.Hour+time.Duration(event)*time.Second)))
		time.Sleep(250 * time.Millisecond)
	}
	testcluster.Eventually(t, "four tries", func() bool { return len(api.callsFor("stuck")) >= 4 })
	tries := api.callsFor("stuck")
	t.Logf("40 events in %s brought %d tries", time.Since(tries[0]), len(tries))
	if len(tries) > 6 {
		t.Errorf("got %d tries, want at most 6", len(tries))
	}
	for i, at := range tries[1:] {
		if waited, least := at.Sub(tries[i]), time.Second<<i-time.Millisecond; waited < least {
			t.Errorf("the wait after try %d was %s, want at least %s", i+1, waited, least)
		}
	}
	c.Expect(configMap("stuck"), "kind", "ConfigMap")

	hasRecovered.Store(true)
	c.AwaitGone(configMap("stuck"))
	awaitNoMetric(t, op, "hookset_failing_attempts")
	expectAllIn(t, op.Log(), "the API answers 503")
	op.ExpectNoErrors()
	op.Kill()
	expectNoneIn(t, op.Log(), apiToken)

	files, err := filepath.Glob(filepath.Join(recordings, "expire", "*.json"))
	programs.Must(t, err)
	calls, byFailure := len(api.callsFor("stuck")), map[bool]int{}
	for i, file := range files {
		content := programs.ReadFile(t, file)
		expectNoneIn(t, content, apiToken)
		if i%5 == 0 || !strings.HasSuffix(file, "-idle.json") {
			byFailure[strings.Contains(content, "the API answers 503")]++
			expectAllIn(t, runHookctl(t, "replay", binary, file, "--set=API_TOKEN="+apiToken).OK(t), "same as recorded")
		}
	}
	if byFailure[true] == 0 || byFailure[false] == 0 {
		t.Errorf("replayed %d recordings with a failure and %d without, want some of each", byFailure[true], byFailure[false])
	}

	c.Create(configMap("stuck"), leaseUntil(end))
	expectAllIn(t, p.run(`HOOKSET_ONLINE=true hookctl plan "$1" --set API_URL="$2"`, binary, api.url), "ConfigMap default/stuck")
	expectEqual(t, len(api.callsFor("stuck")), fmt.Sprint(calls))
}

func awaitNoMetric(t *testing.T, op *testoperator.Operator, name string) {
	t.Helper()
	testcluster.Eventually(t, name+" to go", func() bool {
		metrics := op.Fetch("/metrics/hooks")
		return metrics != "" && !strings.Contains(metrics, name+"{")
	})
}

func stalled(hook string) string { return `hookset_stalled_writes{hook="` + hook + `"} 1` }

// expectBackoff waits for a number of writes, among which some writer must have waited for 2 and for 4 seconds.
func expectBackoff(t *testing.T, c *testcluster.Cluster, name string, count int) {
	t.Helper()
	var writes []testcluster.Request
	testcluster.Eventually(t, "further tries", func() bool {
		// After a conflict, the operator sends the same try again.
		writes = slices.DeleteFunc(c.Writes(), func(r testcluster.Request) bool {
			return r.Name != name || r.Verb != "update" || r.Code == http.StatusConflict
		})
		return len(writes) >= count
	})
	took := writes[count-1].Answered.Sub(writes[0].Answered)
	t.Logf("%d writes took %s", count, took)
	if took <= 5*time.Second {
		t.Errorf("%d writes to %s took %s, want more than 5s", count, name, took)
	}
}

func TestTwoInstallationsThatUndoEachOtherBackOff(t *testing.T) {
	c := start(t)
	var operators []*testoperator.Operator
	c.Create(node("shared"), "{}")
	for _, name := range []string{"a", "b"} {
		c.Create(configMap(name), fmt.Sprintf("data: {t: '{names: [shared], taints: [{key: %s, effect: NoSchedule}]}'}", name))
		p := newProject(t, c)
		p.run(`hookctl manifests "$1" --name "$2" --namespace "$2" --image i --set HOOKSET_TEMPLATES_CONFIGMAP="default/$2" | kubectl apply --filename -`, programs.Hook(t, nodeTemplates), name)
		testcluster.Eventually(t, "the roles to take effect", func() bool {
			return p.try(`kubectl auth can-i update nodes --as "system:serviceaccount:$1:$1"`, name).Exit == 0
		})
		operators = append(operators, testoperator.Pod(t, c, deploymentRef(name, name), programs.Hook(t, nodeTemplates)).With(quickRetry).Start())
	}
	expectBackoff(t, c, "shared", 15) // the first write of each may differ from its later ones
	testcluster.Eventually(t, "a gauge that shows it", func() bool {
		return strings.Contains(operators[0].Fetch("/metrics/hooks")+operators[1].Fetch("/metrics/hooks"), stalled(nodeTemplates))
	})
	expectAllIn(t, operators[0].Log()+operators[1].Log(), "a write does not hold")

	operators[1].Kill()
	c.Await(node("shared"), taintKeys, list(notReadyKey, "a"))
}

func TestChildThatAWebhookRewritesIsStalled(t *testing.T) {
	c := start(t)
	c.DefineKind(bundle(""), testcluster.AnySchema)
	recordings, child := t.TempDir(), configMap("child")
	op := bundleOperator(t, c, eventsOnly, quickRetry, "HOOKSET_RECORD_DIR="+recordings).Start()
	c.Create(bundle("a"), wanting(manifestOf(child, "data: {key: first}")))
	awaitReason(c, bundle("a"), "Reconciled")

	var rewrites atomic.Int32
	var isLifted atomic.Bool
	c.RewriteUpdates(child, func() string {
		if isLifted.Load() {
			return ""
		}
		return fmt.Sprintf(`[{"op": "add", "path": "/data/key", "value": "theirs-%d"}]`, rewrites.Add(1))
	})
	c.Patch(bundle("a"), wanting(manifestOf(child, "data: {key: second}")))
	awaitReason(c, bundle("a"), "Stalled")
	expectAllIn(t, c.Get(bundle("a")).Get("status.conditions.0.message").Str, "ConfigMap default/child", "data.key")
	op.AwaitMetric(stalled(programs.Bundle))
	expectBackoff(t, c, child.Name, 7)

	isLifted.Store(true)
	awaitReason(c, bundle("a"), "Reconciled")
	c.Expect(child, "data.key", "second")
	awaitNoMetric(t, op, "hookset_stalled_writes")
	op.Kill()
	files, err := filepath.Glob(filepath.Join(recordings, programs.Bundle, "*.json"))
	programs.Must(t, err)
	files = slices.DeleteFunc(files, func(file string) bool { return !strings.Contains(programs.ReadFile(t, file), `"backoff"`) })
	for _, file := range files[:min(len(files), 6)] {
		expectAllIn(t, runHookctl(t, "replay", programs.Hook(t, programs.Bundle), file).OK(t), "same as recorded")
	}
	if len(files) <= 2 {
		t.Errorf("want more than 2 recordings with a backoff, got %q", files)
	}
}

func TestRefusedWriteStallsAndHeals(t *testing.T) {
	c := start(t)
	c.Create(node("frozen"), "{}")
	thaw := c.Freeze(node("frozen"))
	op := testoperator.Shell(t, c, []string{setProviderID}, eventsOnly, "HOOKSET_RETRY=* * * * * *").Start()
	op.AwaitMetric(stalled(setProviderID))
	op.AwaitMetric(pending(setProviderID, "1"))
	c.Create(node("later"), "{}")
	c.Await(node("later"), providerID, "static://")
	expectBackoff(t, c, "frozen", 7)
	thaw()
	c.Await(node("frozen"), providerID, "static://")
}
