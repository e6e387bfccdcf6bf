package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/hooktest"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// An outsideAPI notes its calls by the name of an object in the namespace default.
type outsideAPI struct {
	url string

	lock          sync.Mutex
	calls         map[string][]time.Time
	running, most int
}

func startOutsideAPI(t *testing.T, statusFor func(name string, r *http.Request) int) *outsideAPI {
	api := &outsideAPI{calls: map[string][]time.Time{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/default/")
		api.lock.Lock()
		api.calls[name] = append(api.calls[name], time.Now())
		api.running++
		api.most = max(api.most, api.running)
		api.lock.Unlock()
		status := statusFor(name, r)
		api.lock.Lock()
		api.running--
		api.lock.Unlock()
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	api.url = server.URL
	return api
}

func answerSlowly(string, *http.Request) int {
	time.Sleep(200 * time.Millisecond)
	return http.StatusOK
}

func (api *outsideAPI) callsFor(name string) []time.Time {
	api.lock.Lock()
	defer api.lock.Unlock()
	return slices.Clone(api.calls[name])
}

// counts returns the number of calls for each object.
func (api *outsideAPI) counts() map[string]int {
	api.lock.Lock()
	defer api.lock.Unlock()
	counts := map[string]int{}
	for name, calls := range api.calls {
		counts[name] = len(calls)
	}
	return counts
}

func (api *outsideAPI) forget() {
	api.lock.Lock()
	defer api.lock.Unlock()
	clear(api.calls)
}

// operatorOf installs a hook that is none of the shipped ones. No resync comes, and no retry unless a setting asks for it.
func operatorOf(t *testing.T, c *testcluster.Cluster, binary string, settings ...string) *testoperator.Operator {
	testoperator.InstallBinary(t, c, binary, append([]string{eventsOnly}, settings...)...)
	return testoperator.Pod(t, c, testoperator.Deployment, binary)
}

func bucket(name string) hook.Ref { return inDefault("example.com/v1", "Bucket", name) }

func TestReconcileCallsOnlyWhereNeeded(t *testing.T) {
	underBothOperators(t, func(t *testing.T, c *testcluster.Cluster) {
		const count = 50
		var isDown atomic.Bool
		api, recordings := startOutsideAPI(t, func(name string, r *http.Request) int {
			if isDown.Load() {
				return http.StatusServiceUnavailable
			}
			return answerSlowly(name, r)
		}), t.TempDir()
		c.DefineKind(bucket(""), testcluster.AnySchema)
		c.Create(configMap("shared"), "{}")
		c.Create(configMap("unused"), "{}")
		for i := range count {
			c.Create(bucket(fmt.Sprint("b", i)), "spec: {region: east, quota: shared}")
		}
		settings := []string{"API_URL=" + api.url}
		if testoperator.Under(t) == testoperator.Stock { // it cannot be asked for the next run
			settings = append(settings, quickRetry)
		}
		op := operatorOf(t, c, programs.Hook(t, programs.Buckets), settings...).With("HOOKSET_RECORD_DIR=" + recordings).Start()

		// callsUntilRest returns those since its last call. It brings runs with a change that no Bucket has read.
		edits := 0
		callsUntilRest := func() map[string]int {
			testcluster.Eventually(t, "a run without work", func() bool {
				runs := len(op.Runs(programs.Buckets))
				edits++
				c.Patch(configMap("unused"), fmt.Sprintf(`data: {n: "%d"}`, edits))
				op.AwaitRuns(programs.Buckets, runs+1)
				metrics := programs.ReadFile(t, filepath.Join(op.Runs(programs.Buckets)[runs], "metrics.json"))
				return strings.Contains(metrics, `"hookset_pending_operations","value":0`) && !strings.Contains(metrics, "hookset_queued_objects")
			})
			defer api.forget()
			return api.counts()
		}
		expectCalls := func(name string, most int) {
			t.Helper()
			calls := callsUntilRest()
			t.Logf("the calls are %v", calls)
			if len(calls) != 1 || calls[name] == 0 || calls[name] > most {
				t.Errorf("want 1 to %d calls for %s alone", most, name)
			}
		}
		testcluster.Eventually(t, "all to be ready", func() bool {
			return !slices.ContainsFunc(c.List(bucket("")), func(b gjson.Result) bool { return b.Get("status.conditions.0.status").Str != "True" })
		})
		callsUntilRest()
		api.lock.Lock()
		expectEqual(t, api.most, "8")
		api.lock.Unlock()
		expectEqual(t, callsUntilRest(), "map[]")

		secret := testcluster.Secret("default", "b7")
		password := c.Get(secret).Get("data.password").Str
		c.Patch(bucket("b7"), "spec: {region: west}")
		c.Await(bucket("b7"), "status.[region,conditions.0.observedGeneration]", `["west",2]`)
		expectCalls("b7", 2)
		op.AwaitMetric(`buckets{hook="buckets",region="east"} 49`)
		c.Expect(secret, "data.password", password)

		c.Patch(secret, "metadata: {labels: {theirs: kept}}")
		testcluster.Eventually(t, "a call for the child's owner", func() bool { return len(api.counts()) > 0 })
		expectCalls("b7", 1)

		c.Create(bucket("new"), "spec: {region: east, quota: own}")
		c.Await(bucket("new"), "status.conditions.0.[status,reason,message]", `["False","ReconcileFailed","the quota does not exist"]`)
		c.Create(configMap("own"), "{}")
		began := time.Now()
		awaitReason(c, bucket("new"), "Reconciled")
		t.Logf("it is ready after %s", time.Since(began))
		expectCalls("new", 5) // three, unless a run sees the Secret before the status

		// These calls take more than one run, and make no write that would bring the next.
		c.Patch(configMap("shared"), "data: {a: b}")
		testcluster.Eventually(t, "a call for each reader of the quota", func() bool { return len(api.counts()) == count })
		callsUntilRest()

		c.Patch(bucket("b7"), `{metadata: {annotations: {hookset.io/paused: "true"}}, spec: {region: north}}`)
		c.Await(bucket("b7"), "status.[region,conditions.0.status,conditions.0.reason]", `["west","Unknown","Paused"]`)
		expectEqual(t, callsUntilRest(), "map[]")
		isDown.Store(true)
		c.Patch(bucket("b7"), "metadata: {annotations: null}")
		c.Await(bucket("b7"), "status.[region,conditions.0.message]", `["west","the API answers 503 Service Unavailable"]`)
		op.AwaitMetric(`hookset_failing_attempts{hook="buckets"} 1`)
		if testoperator.Under(t) == testoperator.Hookset { // the hook has credentials, and so a second process
			testcluster.Eventually(t, "status to name the Bucket", func() bool {
				printed := testoperator.Hookctl(t, "status", nil, "--kubeconfig="+c.AdminKubeconfig).Stdout
				return strings.Contains(printed, "buckets: 1 object fails") && strings.Contains(printed, "Bucket default/b7 (")
			})
		}
		op.Kill()
		expectNoneIn(t, op.Log(), password)

		files, err := filepath.Glob(filepath.Join(recordings, programs.Buckets, "*.json"))
		programs.Must(t, err)
		for i, file := range files {
			expectNoneIn(t, programs.ReadFile(t, file), password)
			if i < 2 || i >= len(files)-4 {
				expectAllIn(t, runHookctl(t, "replay", programs.Hook(t, programs.Buckets), file).OK(t), "same as recorded")
			}
		}
		expectAllIn(t, gjson.Get(programs.ReadFile(t, files[0]), "reconciled.buckets.called").Raw, "default/b0")
	})
}

func TestHangingCallsHoldUpNeitherAHealthyLeaseNorAnExtension(t *testing.T) {
	underBothOperators(t, func(t *testing.T, c *testcluster.Cluster) {
		api := startOutsideAPI(t, func(name string, r *http.Request) int {
			if strings.HasPrefix(name, "hangs") {
				<-r.Context().Done()
			}
			return http.StatusOK
		})
		const timeout = 5 * time.Second
		past := time.Now().Add(-time.Minute)
		for i := range 10 {
			c.Create(configMap(fmt.Sprint("hangs-", i)), leaseUntil(past))
		}
		c.Create(configMap("prolonged"), leaseUntil(past))
		op := operatorOf(t, c, programs.Build(t, "docs/example/expire"), "API_URL="+api.url).Start()
		testcluster.Eventually(t, "eight calls to hang", func() bool { return len(api.counts()) >= 8 })
		c.Patch(configMap("prolonged"), leaseUntil(past.Add(24*time.Hour)))

		// The first is due while nothing is known of the others, and the second while they back off.
		for _, name := range []string{"soon", "thereafter"} {
			c.Create(configMap(name), leaseUntil(past))
			created := time.Now()
			c.AwaitGone(configMap(name))
			writes := c.Writes()
			deleted := writes[slices.IndexFunc(writes, func(r testcluster.Request) bool { return r.Name == name })].Answered
			t.Logf("%s has ended %s late", name, deleted.Sub(created))
			// The calls of one run begin within a second, and hang for five.
			var waitedFor []time.Time
			for i := range 10 {
				for _, began := range api.callsFor(fmt.Sprint("hangs-", i)) {
					if began.Add(timeout).After(created) && began.Before(deleted) {
						waitedFor = append(waitedFor, began)
					}
				}
			}
			if slices.SortFunc(waitedFor, time.Time.Compare); len(waitedFor) > 0 && waitedFor[len(waitedFor)-1].Sub(waitedFor[0]) > timeout/2 {
				t.Errorf("%s has waited for the calls of more than one run, which began at %s", name, waitedFor)
			}
			testcluster.Eventually(t, "each call to have hung", func() bool { return len(api.callsFor("hangs-8"))*len(api.callsFor("hangs-9")) > 0 })
		}
		op.AwaitMetric(`hookset_failing_attempts{hook="expire"} 10`)
		expectEqual(t, len(api.callsFor("prolonged")), "0")
		c.Expect(configMap("prolonged"), "kind", "ConfigMap")
	})
}

func TestReleasedLeasesAreDeletedAsTheRunsGo(t *testing.T) {
	underBothOperators(t, func(t *testing.T, c *testcluster.Cluster) {
		const count, perRun = 200, 40 // eight at a time, for a second
		api, past := startOutsideAPI(t, answerSlowly), time.Now().Add(-time.Minute)
		c.Create(configMap("held"), leaseUntil(past))
		c.Patch(configMap("held"), "metadata: {finalizers: [example.com/theirs]}")
		for i := range count {
			c.Create(configMap(fmt.Sprint("lease-", i)), leaseUntil(past))
		}
		op := operatorOf(t, c, programs.Build(t, "docs/example/expire"), "API_URL="+api.url).Start()
		testcluster.Eventually(t, "half of the leases to be released", func() bool { return len(api.counts()) > count/2 })
		op.Signal(syscall.SIGTERM)
		op.AwaitExit()

		released, left := api.counts(), 0
		for _, lease := range c.List(configMap("")) {
			if name := lease.Get("metadata.name").Str; released[name] > 0 && name != "held" {
				left++
			}
		}
		t.Logf("of %d released leases, %d are not deleted", len(released), left)
		if left > perRun {
			t.Errorf("want at most the %d of one run", perRun)
		}
		expectEqual(t, released["held"], "1")
		c.Patch(configMap("held"), "metadata: {finalizers: null}")
	})
}

func TestCronJobOfTheManual(t *testing.T) {
	underBothOperators(t, func(t *testing.T, c *testcluster.Cluster) {
		cronJob := func(name string) hook.Ref { return inDefault("batch.example.com/v1", "CronJob", name) }
		spec := func(more string) string {
			return "spec: {" + more + ", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: busybox}]}}}}}"
		}
		c.Apply(programs.ReadFile(t, programs.Root("docs/example/cronjob/crd.yaml")))
		c.AwaitKind(cronJob(""))
		c.Create(cronJob("a"), spec("schedule: TZ=UTC")) // the parser panics at this
		op := operatorOf(t, c, programs.Build(t, "docs/example/cronjob")).StartWebhooks(c, testoperator.Deployment)
		testcluster.Eventually(t, "a denial", func() bool {
			return strings.Contains(tryCreate(t, c, cronJob("typo"), spec("schedule: daily"), metav1.DryRunAll), "spec.schedule: expected exactly 5 fields")
		})
		awaitReason(c, cronJob("a"), "ReconcileFailed")
		expectAllIn(t, c.Get(cronJob("a")).Get("status.conditions.0.message").Str, "panic at parser.go")
		expectAllIn(t, op.Log(), "CronJob default/a")

		testcluster.Eventually(t, "the defaults", func() bool {
			object, err := testcluster.Object(cronJob("b"), spec(`schedule: "@daily"`))
			programs.Must(t, err)
			stored, err := c.Resource(cronJob("b")).Create(t.Context(), object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return err == nil && strings.Contains(fmt.Sprint(stored), "concurrencyPolicy:Allow")
		})
		c.Create(cronJob("b"), spec(`schedule: "@every 3s", concurrencyPolicy: Forbid, successfulJobsHistoryLimit: 0`))
		c.Await(cronJob("b"), "status.active.#", "1")
		first := inDefault("batch/v1", "Job", c.Get(cronJob("b")).Get("status.active.0").Str)
		op.AwaitRuns("cronjob", len(op.Runs("cronjob"))+6) // ticks, which pass the next time
		expectEqual(t, len(c.List(first)), "1")
		c.Patch(first, `status: {startTime: "2020-01-01T00:00:00Z", completionTime: "2020-01-01T00:00:01Z", succeeded: 1,
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`, "status")
		c.AwaitGone(first)
		testcluster.Eventually(t, "the next Job", func() bool {
			active := c.Get(cronJob("b")).Get("status.active").Array()
			return len(active) == 1 && active[0].Str != first.Name
		})
		op.ExpectNoErrors()
	})
}

func TestRefusalAndRestartAreTheSameInMemoryAndForReal(t *testing.T) {
	needsServers(t)
	const secret = "Secret default/a"
	for _, isReal := range []bool{false, true} {
		api := startOutsideAPI(t, answerSlowly)
		// With these, a run that makes no write leaves some to the next.
		objects := "- {apiVersion: v1, kind: ConfigMap, metadata: {name: q, namespace: default}}"
		for i := range 45 {
			objects += fmt.Sprintf("\n- {apiVersion: example.com/v1, kind: Bucket, metadata: {name: b%d, namespace: default}, spec: {quota: q}}", i)
		}
		result := hooktest.Scenario{
			Real: isReal, Online: true, Hooks: []string{programs.Hook(t, programs.Buckets)}, Settings: []string{"API_URL=" + api.url, eventsOnly}, Objects: objects,
			Then: []hooktest.Step{
				{Refuse: []string{secret}, Apply: "{apiVersion: example.com/v1, kind: Bucket, metadata: {name: a, namespace: default}, spec: {quota: q}}"},
				{Advance: 30 * time.Second},
				{Restart: true},
			},
		}.Run(t)
		expectEqual(t, result.After(0).Metrics(), `map[buckets{region=""}:45 hookset_pending_operations:0]`)
		expectEqual(t, result.After(1).Object(secret).Exists(), "false")
		expectEqual(t, result.After(1).Object("Bucket default/a").Get("status.conditions.0.reason"), "Progressing")
		expectEqual(t, result.After(2).Object("Bucket default/a").Get("status.conditions.0.reason"), "Reconciled")
		expectEqual(t, result.After(3).Operations(), "[]")
		expectEqual(t, result.Metrics(), `map[buckets{region=""}:46 hookset_pending_operations:0]`)
	}
}
