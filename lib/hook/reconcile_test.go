package hook

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

var (
	source  = Field("spec", "source")
	payload = Field("data", "payload")
	sources = Watch{Name: "sources", APIVersion: "v1", Kind: "Secret", Fields: Fields{payload}}
	crates  = Watch{Name: "crates", APIVersion: "example.com/v1", Kind: "Crate", Fields: Fields{size, source}}.
		WithConditions().WithLastingEvents("Oversized").WithChildren(Watch{Name: "maps", APIVersion: "v1", Kind: "ConfigMap"})
)

const crateReady = `status.conditions.#(type=="Ready").[status,reason,message]`

func crate(name, spec string) string {
	return fmt.Sprintf(`{kind: Crate, metadata: {name: %s, namespace: ns}, spec: {%s}}`, name, spec)
}

func mapNamed(name, data string) map[string]any {
	return map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": name}, "data": map[string]any{"a": data}}
}

// A depot reconciles Crates, and notes the calls.
type depot struct {
	*store
	mutex sync.Mutex
	calls []string
}

func newDepot(t *testing.T, reconcile func(*Input, Object, *Output) error, objects ...string) *depot {
	d := &depot{}
	d.store = newStore(t, Job{Watches: []Watch{crates, sources}, Run: func(in *Input, out *Output) error {
		Reconcile(in, out, crates, func(object Object, out *Output) error {
			d.mutex.Lock()
			d.calls = append(d.calls, object.Name())
			d.mutex.Unlock()
			return reconcile(in, object, out)
		})
		return nil
	}}, objects...).onClock(t)
	d.env[protocol.NotesPath] = filepath.Join(d.dir, "notes") // as under hookset-operator
	return d
}

// called makes one run, and lists its calls.
func (d *depot) called() string {
	d.t.Helper()
	d.calls = nil
	d.run()
	return strings.Join(slices.Sorted(slices.Values(d.calls)), " ")
}

// settled lists the calls of each run, up to the first run without any.
func (d *depot) settled() string {
	d.t.Helper()
	var runs []string
	for calls := d.called(); calls != ""; calls = d.called() {
		if runs = append(runs, calls); len(runs) > 10 {
			d.t.Fatalf("the calls do not end: %q", runs)
		}
	}
	return strings.Join(runs, ", ")
}

func (s *store) loseMemory() {
	files, err := filepath.Glob(filepath.Join(s.dir, "hookset-sample-backoff*"))
	must(s.t, err)
	for _, file := range files {
		must(s.t, os.Remove(file))
	}
}

// copySource keeps a ConfigMap with the payload of the Secret that a Crate names.
func copySource(_ *Input, object Object, out *Output) error {
	data := object.Get(size).Raw
	if secret, exists := Lookup(out, sources, object.Namespace(), object.Text(source)); exists {
		data += secret.Text(payload)
	}
	out.SetCondition(object, Own(out, object, mapNamed(object.Name(), data)))
	return nil
}

func TestReconcileCallsOnlyWhereNeeded(t *testing.T) {
	d := newDepot(t, copySource, crate("a", "source: s"), crate("b", "source: other"))
	equal(t, d.settled(), "a b, a b, a b")
	for _, step := range []struct {
		change func()
		want   string
	}{
		{func() { d.advance(9 * time.Minute) }, ""},
		{func() { d.edit("Crate a", ".spec.unwatched = 1") }, ""},
		{func() { d.edit("Crate b", ".spec.size = 1") }, "b, b, b"},
		{func() { d.edit("ConfigMap a", `.metadata.labels.theirs = "1"`) }, "a"},
		{func() { delete(d.objects, "ConfigMap b") }, "b, b, b"},
		{func() { d.add(d.json(`{kind: Secret, metadata: {name: s, namespace: elsewhere}}`)) }, ""},
		{func() { d.edit("Secret s", `.metadata.namespace = "ns"`) }, "a"},
		{func() { d.edit("Secret s", `.data.payload = "eA=="`) }, "a, a, a"},
		{func() { delete(d.objects, "Secret s") }, "a, a, a"},
		{func() { d.advance(time.Minute) }, "a b"},
		{func() { d.env[protocol.Installation] = "other" }, "a b"},
		{d.loseMemory, "a b"},
		{func() { d.add(d.json(`{kind: ConfigMap, metadata: {name: c, namespace: ns}}`)) }, ""},
		{func() { d.add(d.json(crate("c", ""))) }, "c, c"},
		{func() { delete(d.objects, "ConfigMap c") }, "c, c, c"},
	} {
		step.change()
		equal(t, d.settled(), step.want)
	}
	equal(t, d.get("Crate c", "status.conditions.0.reason"), "Reconciled")
}

func TestADamagedMemoryOnlyCostsCalls(t *testing.T) {
	for _, content := range []string{"", `{"objects":[{"object":"ns/a","dig`, `{"objects":[null]}`, "[]"} {
		d := newDepot(t, copySource, crate("a", ""))
		d.settled()
		files, err := filepath.Glob(filepath.Join(d.dir, "hookset-sample-backoff-*"))
		must(t, err)
		must(t, os.WriteFile(files[0], []byte(content), 0o600))
		equal(t, d.settled(), "a")
	}
}

func TestResyncScheduleCallsAllOnce(t *testing.T) {
	d := newDepot(t, copySource, crate("a", ""), crate("b", ""))
	d.env[protocol.Resync] = "@every 24h"
	d.settled()
	resync := func() int {
		d.calls = nil
		trial{job: d.job, env: d.env, dir: d.dir, context: strings.Replace(d.context(), `"binding":"sample"`, `"binding":"resync"`, 1)}.run(t).ok(t)
		return len(d.calls)
	}
	equal(t, resync(), 2)
	d.advance(24 * time.Hour)
	equal(t, d.settled(), "a b")
	equal(t, resync(), 0)
}

func TestASnapshotThatRunHasReadCountsForEachCall(t *testing.T) {
	for place, want := range map[string]string{"before": "a b", "within": "a b", "after": ""} {
		d := newDepot(t, func(in *Input, object Object, _ *Output) error {
			if place == "within" && object.Name() == "a" {
				in.Snapshot(sources)
			}
			return nil
		}, crate("a", ""), crate("b", ""))
		reconcile := d.job.Run
		d.job.Run = func(in *Input, out *Output) error {
			if place == "before" {
				Lookup(out, sources, "ns", "s")
			}
			defer in.Snapshot(sources)
			return reconcile(in, out)
		}
		d.settled()
		d.add(d.json(`{kind: Secret, metadata: {name: s, namespace: ns}}`))
		equal(t, place+": "+d.settled(), place+": "+want)
	}
}

func TestRunAtIsForItsObjectAlone(t *testing.T) {
	d := newDepot(t, func(in *Input, object Object, out *Output) error {
		if at := noon.Add(time.Duration(object.Get(size).Int()) * time.Second); in.Now().Before(at) {
			out.RunAt(at)
		}
		return nil
	}, crate("a", "size: 3"), crate("b", "size: 7"))
	d.job.Tick = time.Second
	var seen []string
	d.secondsWith(10, func() bool {
		d.calls = nil
		d.tick()
		slices.Sort(d.calls)
		seen = append(seen, strings.Join(d.calls, ""))
		return false
	})
	equal(t, strings.Join(seen, ","), "ab,,,a,,,,b,,")
}

func TestARefusedWriteIsAskedForAgain(t *testing.T) {
	for _, isStock := range []bool{false, true} {
		d := newDepot(t, func(in *Input, object Object, out *Output) error {
			out.RunAt(in.Now()) // which must not bring a call on a view without the writes
			return copySource(in, object, out)
		}, crate("a", ""))
		if isStock {
			delete(d.env, protocol.NotesPath)
		}
		first := d.try().ok(t)
		again := d.try().ok(t)
		equal(t, again.gauge(pendingGauge), "2")
		if isStock { // its snapshot may only lag
			equal(t, fmt.Sprint(d.calls, again.operations), "[a]")
			d.advance(watchLag)
			again = d.try().ok(t)
		}
		equal(t, strings.Count(again.operations, "\n"), strings.Count(first.operations, "\n"))
	}
}

func TestEachObjectFailsOnItsOwn(t *testing.T) {
	for cause, fail := range map[string]func(Object) error{
		"the token *** is refused":             func(Object) error { return errors.New("the token planted-token\nis refused") },
		"panic at reconcile_test.go":           func(Object) error { panic("planted-token") },
		`field "spec.parts" is read`:           func(object Object) error { return errors.New(object.Text(parts)) },
		"the function has ended its goroutine": func(Object) error { runtime.Goexit(); return nil },
		"the error has no text":                func(Object) error { return errors.New("") },
	} {
		isDown := true
		d := newDepot(t, func(in *Input, object Object, out *Output) error {
			Own(out, object, mapNamed(object.Name(), "1"))
			if isDown && object.Name() == "a" {
				return fail(object)
			}
			return nil
		}, crate("a", ""), crate("b", ""), `{kind: Secret, metadata: {name: s}, data: {payload: cGxhbnRlZC10b2tlbg==}}`)

		equal(t, d.run(), "CreateIfNotExists ConfigMap b, JQPatch Crate a status")
		contains(t, d.get("Crate a", crateReady), `["False","ReconcileFailed",`)
		contains(t, d.get("Crate a", "status.conditions.0.message"), cause)
		equal(t, gjson.Get(d.last.stdout, "[level,object,wait]").Raw, `["WARN","Crate ns/a","1s"]`)
		lacks(t, d.last.stdout+d.last.operations, "planted-token")
		isCalled := func() bool { return strings.Contains(d.called(), "a") }
		equal(t, d.secondsWith(17, isCalled), "[1 3 7 15]")
		equal(t, d.last.gauge(failingGauge), "1")

		// A lost condition comes back without a call, and an edit ends the wait.
		d.edit("Crate a", "del(.status)")
		equal(t, d.called()+d.get("Crate a", "status.conditions.0.reason"), failedReason)
		d.edit("Crate a", ".spec.size = 1")
		equal(t, d.secondsWith(4, isCalled), "[17 18 20]")

		isDown = false
		d.advance(3 * time.Second)
		equal(t, d.settled(), "a, a")
		equal(t, d.get("Crate a", "status.conditions")+d.get("ConfigMap a", "data.a")+d.last.gauge(failingGauge), "[]1")
	}
}

func TestAttemptWithinACall(t *testing.T) {
	tries := 0
	d := newDepot(t, func(_ *Input, object Object, out *Output) error {
		err := out.Attempt(object, func() error {
			tries++
			return errors.New("503")
		})
		out.SetCondition(object, notReady("Unreachable", err.Error()))
		return nil
	}, crate("a", ""))
	equal(t, d.secondsWith(9, func() bool {
		before := tries
		d.settled()
		return tries > before
	}), "[0 1 3 7]")
	equal(t, d.get("Crate a", crateReady)+d.last.gauge(failingGauge), `["False","Unreachable","503"]1`)
}

func TestGaugesAndLastingEventsOfASkippedObjectStay(t *testing.T) {
	d := newDepot(t, func(_ *Input, object Object, out *Output) error {
		out.Gauge("size", object.Get(size).Num, nil)
		if problems := out.Tally("problems", "Oversized"); object.Get(size).Int() > 5 {
			problems.Add(object.Ref(), "Oversized", "it is too large")
			out.Event(object, Event{Reason: "Oversized", Message: "it is too large"})
		}
		return nil
	}, crate("a", "size: 7"), crate("b", "size: 2"))
	reconcile := d.job.Run
	d.job.Run = func(in *Input, out *Output) error {
		defer out.Tally("problems", "Oversized")
		return reconcile(in, out)
	}
	event := "Event " + lastingEventName(Ref{APIVersion: crates.APIVersion, Kind: "Crate", Name: "a"}, "Oversized")
	state := func() string {
		return fmt.Sprint(d.last.gauge("size"), " ", gjson.Get(d.last.metrics, `..#(name=="problems")#.value`), " ", d.get(event, "message"))
	}
	equal(t, d.settled()+": "+state(), "a b: 9 [1] it is too large")
	delete(d.objects, event) // it has expired
	d.edit("Crate b", ".spec.size = 3")
	equal(t, d.settled()+": "+state(), "b: 10 [1] it is too large")

	d.edit("Crate a", `.metadata.annotations["hookset.io/paused"] = ""`)
	d.loseMemory()
	equal(t, d.settled()+": "+state(), "b: 3 [0] it is too large")
	delete(d.objects, "Crate a")
	equal(t, d.settled()+": "+state(), ": 3 [0] ")
}

func TestPause(t *testing.T) {
	for value, isPaused := range map[string]bool{"true": true, "": true, "for the migration": true, "false": false, "No": false} {
		d := newDepot(t, copySource, crate("a", "size: 1"))
		d.settled()
		d.edit("Crate a", `.spec.size = 2`)
		pause := func() { d.edit("Crate a", `.metadata.annotations["hookset.io/paused"] = `+encode(value)) }
		pause()
		d.advance(time.Hour)
		equal(t, d.settled() == "", isPaused)
		if !isPaused {
			continue
		}
		equal(t, d.get("Crate a", crateReady)+d.get("ConfigMap a", "data.a"), `["Unknown","Paused","reconciling is paused by the annotation hookset.io/paused"]1`)
		d.edit("Crate a", "del(.metadata.annotations)")
		d.settled()
		equal(t, d.get("Crate a", "status.conditions.0.reason")+d.get("ConfigMap a", "data.a"), "Reconciled2")
	}

	b := newBundle(t, settingsMap)
	b.edit("Bundle a", `.metadata.annotations["hookset.io/paused"] = "true"`)
	b.expect("", pausedReason)
}

func TestMisuseOfReconcile(t *testing.T) {
	nothing := func(Object, *Output) error { return nil }
	failureOf := func(misuse func(in *Input, run *Output, tally *Tally, object Object, own *Output)) string {
		return trial{context: oneWidget, values: "{}", job: widgetJob(func(in *Input, run *Output) {
			tally := run.Tally("problems", "Bad")
			Reconcile(in, run, widgets, func(object Object, own *Output) error {
				misuse(in, run, tally, object, own)
				return nil
			})
		})}.run(t).ok(t).stdout
	}
	const wrongOutput = "must use only the Output that it is given"
	contains(t, failureOf(func(_ *Input, run *Output, _ *Tally, o Object, _ *Output) { run.Update(o, Set(size, 1)) }), wrongOutput)
	contains(t, failureOf(func(_ *Input, run *Output, _ *Tally, _ Object, _ *Output) { run.RunAt(noon) }), wrongOutput)
	contains(t, failureOf(func(_ *Input, _ *Output, tally *Tally, o Object, _ *Output) { tally.Add(o.Ref(), "Bad", "") }), wrongOutput)
	contains(t, failureOf(func(_ *Input, _ *Output, _ *Tally, _ Object, own *Output) { own.SetValue(size, 1) }), "change it in Run")
	contains(t, failureOf(func(_ *Input, _ *Output, _ *Tally, _ Object, own *Output) { Keep(own) }), "call it in Run")
	contains(t, failureOf(func(in *Input, _ *Output, _ *Tally, _ Object, own *Output) { Reconcile(in, own, widgets, nothing) }), "within another")

	once := widgetJob(func(in *Input, out *Output) { Reconcile(in, out, widgets, nothing) })
	trial{context: oneWidget, job: blocking(once)}.run(t).failedWith(t, "Reconcile is called, but the Job is Blocking")
	trial{context: oneWidget, job: widgetJob(func(in *Input, out *Output) {
		Reconcile(in, out, widgets, nothing)
		Reconcile(in, out, widgets, nothing)
	})}.run(t).failedWith(t, "Reconcile is called twice")
	once.Concurrency = -1
	trial{job: once, args: []string{"--config"}}.run(t).failedWith(t, "Concurrency is negative")
}

func TestADryRunCallsAllEachTime(t *testing.T) {
	d := newDepot(t, copySource, crate("a", ""))
	d.settled()
	d.env[protocol.DryRun] = "true"
	equal(t, d.called()+d.called(), "aa")
}

func TestOnceAndChildren(t *testing.T) {
	generated, names := 0, ""
	d := newDepot(t, func(_ *Input, object Object, out *Output) error {
		generated++
		names = ""
		for _, child := range Children(out, object) {
			names += fmt.Sprint(child.Ref(), child.Labels())
		}
		var wanted []any
		if object.Get(size).Int() > 0 {
			wanted = append(wanted, Once(mapNamed("password", fmt.Sprint(generated))))
		}
		out.SetCondition(object, Own(out, object, wanted...))
		return nil
	}, crate("a", "size: 1"), `{kind: ConfigMap, metadata: {name: foreign, namespace: ns}}`)
	d.settled()
	equal(t, d.get("ConfigMap password", "data.a")+names, "1ConfigMap ns/password map[hookset.io/owner:sample]")
	d.edit("ConfigMap password", `.data.a = "theirs"`)
	d.settled()
	equal(t, d.get("ConfigMap password", "data.a")+d.get("Crate a", "status.conditions.0.reason"), "theirsReconciled")

	// A creation that is refused stalls, though its content differs each time.
	for range freeTries + 1 {
		delete(d.objects, "ConfigMap password")
		d.run()
	}
	equal(t, d.get("Crate a", "status.conditions.0.reason"), "Stalled")
	d.advance(time.Minute)
	d.settled()
	d.edit("Crate a", ".spec.size = 0")
	d.settled()
	equal(t, d.objects["ConfigMap password"]+names, "")
}

func TestAJobThatIsCreatedOnceExpiresAndStaysGone(t *testing.T) {
	owners := Watch{Name: "crates", APIVersion: "example.com/v1", Kind: "Crate", Fields: Fields{size}}.WithChildren(Watch{Name: "jobs", APIVersion: "batch/v1", Kind: "Job"})
	s := newStore(t, Job{Watches: []Watch{owners}, Run: func(in *Input, out *Output) error {
		for object := range in.Snapshot(owners) {
			Own(out, object, Once(map[string]any{"apiVersion": "batch/v1", "kind": "Job", "spec": map[string]any{ttlKey: 0, "template": object.Get(size)}}))
		}
		return nil
	}}, crate("a", "size: {a: 1}"))
	equal(t, s.run()+s.get("Job a", "spec"), `CreateIfNotExists Job a{"template":{"a":1}}`)
	s.edit("Crate a", ".spec.size.a = 2")
	equal(t, s.run(), "")
	s.edit("Job a", `.status.conditions = [{type: "Complete", status: "True"}]`)
	equal(t, s.run()+", "+s.run()+s.get("Job a", "spec"), `JQPatch Crate a, JQPatch Job a{"template":{"a":1},"ttlSecondsAfterFinished":0}`)
	delete(s.objects, "Job a")
	s.edit("Crate a", ".spec.size.a = 3")
	equal(t, s.run(), "")
}

func TestASkippedObjectKeepsItsWaitAndItsFailure(t *testing.T) {
	d := newDepot(t, func(_ *Input, object Object, out *Output) error {
		if object.Name() == "b" {
			return errors.New("it is broken")
		}
		if !object.Get(size).Exists() {
			out.Waiting(object.Ref(), "it has no size", time.Time{})
		}
		return nil
	}, crate("a", ""), crate("b", ""))
	problems := func() string {
		notes, err := os.ReadFile(d.env[protocol.NotesPath])
		must(t, err)
		return gjson.GetBytes(notes, "problems.#.[state,reason,message]").Raw
	}
	const both = `[["waiting","it has no size"],["failing","it is broken"]]`
	d.called()
	equal(t, problems(), both)
	equal(t, d.called(), "")
	equal(t, problems(), both)
	d.edit("Crate a", ".spec.size = 1")
	d.called()
	equal(t, problems(), `[["failing","it is broken"]]`)
}
