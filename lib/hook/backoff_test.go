package hook

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

const widgetA, widgetB = `{kind: Widget, metadata: {name: a}}`, `{kind: Widget, metadata: {name: b}}`

// onClock gives the store's runs one temporary folder, and a clock that only advance moves.
func (s *store) onClock(t *testing.T) *store {
	s.dir = t.TempDir()
	s.env = map[string]string{}
	s.now = noon
	s.advance(0)
	return s
}

func (s *store) advance(by time.Duration) {
	s.now = s.now.Add(by)
	s.env[protocol.Now] = s.now.Format(time.RFC3339Nano)
}

// secondsWith calls happens once a second, and lists the seconds since noon at which it was true.
func (s *store) secondsWith(count int, happens func() bool) string {
	var seconds []int
	for range count {
		if happens() {
			seconds = append(seconds, int(s.now.Sub(noon).Seconds()))
		}
		s.advance(time.Second)
	}
	return fmt.Sprint(seconds)
}

func (s *store) tick() outcome {
	context := strings.Replace(s.context(), `"binding":"sample"`, `"binding":"tick"`, 1)
	return trial{job: s.job, env: s.env, dir: s.dir, context: context}.run(s.t).ok(s.t)
}

func (o outcome) gauge(name string) string {
	return gjson.Get(o.metrics, `..#(name=="`+name+`").value`).Raw
}

// An outage fails each attempt for the Widget "a" while isDown.
type outage struct {
	*store
	isDown bool
	tries  map[string]int
	result error
}

func newOutage(t *testing.T, edit func(*Job)) *outage {
	o := &outage{isDown: true, tries: map[string]int{}}
	job := Job{Watches: []Watch{widgets}}
	edit(&job)
	job.Run = func(in *Input, out *Output) error {
		for widget := range in.Snapshot(job.Watches[0]) {
			name := widget.Ref().Name
			err := out.Attempt(widget, func() error {
				o.tries[name]++
				if o.isDown && name == "a" {
					return fmt.Errorf("try %d gets 503", o.tries[name])
				}
				return nil
			})
			if name == "a" {
				o.result = err
			}
		}
		return nil
	}
	o.store = newStore(t, job, widgetA, widgetB).onClock(t)
	return o
}

func (o *outage) isTried() bool {
	before := o.tries["a"]
	o.run()
	return o.tries["a"] > before
}

func TestAttemptDoublesItsWaitUpToFiveMinutes(t *testing.T) {
	o := newOutage(t, func(*Job) {})
	for _, wait := range []time.Duration{1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300} {
		if !o.isTried() {
			t.Fatalf("no try before the wait of %s, after %d tries", wait*time.Second, o.tries["a"])
		}
		equal(t, gjson.Get(o.last.stdout, "[msg,object,wait]").Raw, fmt.Sprintf(`["an attempt has failed","Widget a",%q]`, wait*time.Second))
		failure := o.result.Error()
		o.advance(wait*time.Second - time.Millisecond)
		if o.isTried() {
			t.Fatalf("try %d came before the wait of %s was over", o.tries["a"], wait*time.Second)
		}
		equal(t, o.result.Error(), failure)
		equal(t, gjson.Get(o.last.stdout, "..#.[level,problems.0.message]").Raw+o.last.gauge(failingGauge), fmt.Sprintf(`[["INFO",%q]]1`, failure))
		o.advance(time.Millisecond)
	}
	equal(t, o.tries["b"], 22)

	o.isDown = false
	if !o.isTried() {
		t.Fatalf("no try after the last wait; the result is %v", o.result)
	}
	equal(t, o.result, nil)
	equal(t, o.last.gauge(failingGauge), "0")
	o.isDown = true
	equal(t, o.secondsWith(4, o.isTried), "[1111 1112 1114]")
}

func TestWhatEndsTheWaitOfAnAttempt(t *testing.T) {
	for edit, ends := range map[string]bool{
		`.spec.size = 3`:             true,
		`.metadata.uid = "new"`:      true,
		`.spec.unwatched = 1`:        false,
		`.spec.heartbeat = 1`:        false,
		`.status.message = "failed"`: false,
	} {
		o := newOutage(t, func(job *Job) {
			watch := &job.Watches[0]
			watch.Fields = Fields{size, Field("spec", "heartbeat"), Field("status", "message")}
			watch.Unguarded = Fields{Field("spec", "heartbeat")}
			job.Writes = []Permission{{APIVersion: watch.APIVersion, Kind: watch.Kind, Subresource: "status", Verbs: []string{"update"}}}
		})
		equal(t, o.secondsWith(5, o.isTried), "[0 1 3]")
		o.edit("Widget b", ".spec.size = 9")
		o.edit("Widget a", edit)
		equal(t, edit+o.secondsWith(3, o.isTried), edit+map[bool]string{true: "[5 6]", false: "[7]"}[ends])
	}
}

func TestLostFileOnlyBringsTheNextTryEarly(t *testing.T) {
	for _, lose := range []func(path string) error{
		os.Remove,
		func(path string) error { return os.Truncate(path, 30) },
		func(path string) error { return os.WriteFile(path, []byte(strings.Repeat("x", 500)), 0o600) },
	} {
		o := newOutage(t, func(*Job) {})
		equal(t, o.secondsWith(5, o.isTried), "[0 1 3]")
		must(t, lose(filepath.Join(o.dir, "hookset-sample-backoff")))
		equal(t, o.secondsWith(4, o.isTried), "[5 6 8]")
	}
}

func TestAttemptsCountAlsoIfTheRunFails(t *testing.T) {
	tries := 0
	s := newStore(t, Job{Watches: []Watch{widgets}, Run: func(in *Input, out *Output) (err error) {
		for widget := range in.Snapshot(widgets) {
			err = out.Attempt(widget, func() error {
				tries++
				return errors.New(strings.Repeat("é", 1000))
			})
		}
		equal(t, len(err.Error()), maxAttemptError)
		return err
	}}, widgetA).onClock(t)
	s.try().failedWith(t, "é")
	s.try().failedWith(t, "é")
	equal(t, tries, 1)
}

func TestTickBringsTheRetryOfAnAttempt(t *testing.T) {
	o := newOutage(t, func(job *Job) { job.Tick = time.Second })
	equal(t, o.secondsWith(17, func() bool {
		before := o.tries["b"]
		o.tick()
		return o.tries["b"] > before
	}), "[0 1 3 7 15]")
}

func TestTickCallsRunOnlyIfSomethingIsDue(t *testing.T) {
	calls := 0
	job := widgetJob(func(in *Input, out *Output) {
		calls++
		for _, second := range []time.Duration{40, 7, 12} {
			if at := noon.Add(second * time.Second); in.Now().Before(at) {
				out.RunAt(at)
			}
		}
	})
	job.Tick = time.Second
	s := newStore(t, job, widgetA).onClock(t)
	isCalled := func() bool {
		before := calls
		got := s.tick()
		// An idle tick leaves the gauges as they are.
		if (got.metrics == "") != (calls == before) {
			t.Fatalf("a tick with %d calls wrote the metrics %q", calls-before, got.metrics)
		}
		return calls > before
	}
	// A tick may stand for the retry at 30, and for an event.
	equal(t, s.secondsWith(45, isCalled), "[0 7 12 30 40]")
	s.edit("Widget a", ".spec.size = 1")
	equal(t, s.secondsWith(3, isCalled), "[45]")
	s.add(s.json(widgetB))
	equal(t, s.secondsWith(3, isCalled), "[48]")
	s.run()
	equal(t, calls, 8)
}

func TestTickIsAScheduleOfTheGroup(t *testing.T) {
	job := resizeAll
	job.Tick = 5 * time.Second
	config := trial{job: job, args: []string{"--config"}}.run(t).ok(t).stdout
	equal(t, gjson.Get(config, `schedule.#(name=="tick").[crontab,group,allowFailure]`).Raw, `["*/5 * * * * *","sample",true]`)

	for _, tick := range []time.Duration{5, -time.Second, 1500 * time.Millisecond, time.Hour} {
		job.Tick = tick
		trial{job: job, args: []string{"--config"}}.run(t).failedWith(t, "whole seconds from 1 to 60")
	}
	job = blocking(resizeAll)
	job.Tick = time.Second
	trial{job: job, args: []string{"--config"}}.run(t).failedWith(t, "a Blocking job can have no Tick")
	trial{job: blocking(widgetJob(func(_ *Input, out *Output) { out.RunAt(noon) })), context: oneWidget}.run(t).failedWith(t, "RunAt is called, but the Job is Blocking")
}

// resizeWrong asks for a size of 2 where a widget has another.
var resizeWrong = widgetJob(func(in *Input, out *Output) {
	for widget := range in.Snapshot(widgets) {
		if widget.Get(size).Int() != 2 {
			out.Update(widget, Set(size, 2))
		}
	}
})

// isUndone makes a run, after which another controller gives the Widget "a" a new size.
func (s *store) isUndone() bool {
	written := s.run()
	s.edit("Widget a", fmt.Sprint(".spec.size = ", s.now.Unix()))
	return strings.Contains(written, "Widget a")
}

func TestWriteThatDoesNotHoldBacksOff(t *testing.T) {
	for _, job := range []Job{resizeWrong, resizeWrong} {
		s := newStore(t, job, widgetA).onClock(t)
		equal(t, s.secondsWith(90, s.isUndone), "[0 1 2 3 4 6 10 18 34 59 84]")
		equal(t, s.last.gauge(stalledGauge), "1")
		equal(t, gjson.Get(s.last.stdout, "[level,object,field]").Raw, `["WARN","Widget a","spec.size"]`)

		s.add(s.json(widgetB))
		equal(t, s.run(), "JQPatch Widget b")

		s.advance(longestWriteWait)
		equal(t, s.run(), "JQPatch Widget a")
		equal(t, s.run()+s.last.gauge(stalledGauge), "")
		s.advance(heldFor)
		s.edit("Widget a", ".spec.size = 1")
		equal(t, s.secondsWith(6, s.isUndone), "[145 146 147 148 149]")
	}
}

func TestRareRepairsAndNewWritesAreNeverDelayed(t *testing.T) {
	s := newStore(t, resizeWrong, widgetA).onClock(t)
	for range 10 {
		s.edit("Widget a", ".spec.size = 1")
		equal(t, s.run()+s.last.gauge(stalledGauge), "JQPatch Widget a")
		equal(t, s.run(), "")
		s.advance(heldFor)
	}

	counter := widgetJob(func(in *Input, out *Output) {
		for widget := range in.Snapshot(widgets) {
			out.Update(widget, Set(size, widget.Get(size).Int()+1))
		}
		out.Create(Document(Set(Field("apiVersion"), "v1"), Set(Field("kind"), "Job"), Set(Field("metadata", "generateName"), "backup-")))
	})
	s = newStore(t, counter, widgetA).onClock(t)
	for range 10 {
		equal(t, strings.Count(s.run(), ", "), 1)
	}
}

// A run that held the write back would succeed, and the operator would then stop trying.
func TestBlockingRetriesAreLeftToTheOperator(t *testing.T) {
	s := newStore(t, blocking(resizeWrong), widgetA).onClock(t)
	for try := range 10 {
		if got := s.try().ok(t); got.operations == "" {
			t.Fatalf("try %d asks for nothing: %+v", try, got)
		}
		s.advance(5 * time.Second)
	}
}

func TestDryRunCountsNoWrite(t *testing.T) {
	s := newStore(t, resizeWrong, widgetA).onClock(t)
	s.env[protocol.DryRun] = "true"
	for range 10 {
		equal(t, s.run()+s.last.gauge(stalledGauge), "")
	}
}

func TestOwnNamesTheStalledChild(t *testing.T) {
	for undo, want := range map[string]string{
		`.data.a = "theirs"`: "ConfigMap ns/a keeps differing from what is wanted in data.a",
		"":                   "ConfigMap ns/a stays missing",
	} {
		b := newBundle(t, settingsMap)
		b.onClock(t)
		b.run()
		var reasons []string
		for range 7 {
			if undo == "" {
				delete(b.objects, "ConfigMap a")
			} else {
				b.edit("ConfigMap a", undo)
			}
			b.run()
			reasons = append(reasons, b.ready.Reason)
		}
		equal(t, reasons[3]+" "+reasons[5]+" "+reasons[6], "Progressing Stalled Stalled")
		equal(t, b.ready.Message[:len(want)], want)

		b.advance(firstWriteWait)
		b.run()
		b.expect("", "Reconciled")
	}
}

func TestOffline(t *testing.T) {
	for settings, want := range map[string]bool{
		"": false, "DRY_RUN": true, "SANDBOX": true, "SANDBOX ONLINE": false, "SANDBOX ONLINE DRY_RUN": true,
	} {
		env := map[string]string{}
		for name := range strings.FieldsSeq(settings) {
			env[protocol.Prefix+name] = "true"
		}
		got := !want
		trial{job: widgetJob(func(in *Input, _ *Output) { got = in.Offline() }), context: oneWidget, env: env}.run(t).ok(t)
		equal(t, fmt.Sprint(settings, got), fmt.Sprint(settings, want))
	}
}
