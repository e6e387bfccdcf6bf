package hook

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// These tests run on synctest's clock, which moves only while all calls sleep.

func numberedCrates(prefix string, count int) (objects []string) {
	for i := range count {
		objects = append(objects, crate(fmt.Sprintf("%s%02d", prefix, i), ""))
	}
	return objects
}

// withMovingClock also lets the store's runs ask for the next one, as under hookset-operator.
func (s *store) withMovingClock() *store {
	delete(s.env, protocol.Now)
	s.env[protocol.NotesPath] = filepath.Join(s.dir, "notes")
	s.env[protocol.Resync] = "@every 24h"
	return s
}

// asksToContinue is about the last run.
func (s *store) asksToContinue() bool {
	notes, _ := os.ReadFile(s.env[protocol.NotesPath]) // there may have been none
	return gjson.GetBytes(notes, "continueWith").Exists()
}

func markDone(object Object, out *Output) {
	if !object.Get(size).Exists() {
		out.Update(object, Set(size, 1))
	}
}

func TestCallsRunAtOnceAndTheOutputIsInOrder(t *testing.T) {
	for concurrency, want := range map[int]int32{0: 8, 1: 1, 12: 12} {
		synctest.Test(t, func(t *testing.T) {
			var running, most, started atomic.Int32
			d := newDepot(t, func(_ *Input, object Object, out *Output) error {
				now := running.Add(1)
				for seen := most.Load(); now > seen && !most.CompareAndSwap(seen, now); seen = most.Load() {
				}
				time.Sleep(time.Duration(20-started.Add(1)) * time.Millisecond)
				running.Add(-1)
				markDone(object, out)
				return nil
			}, numberedCrates("c", 16)...)
			d.job.Concurrency = concurrency
			written := strings.Split(d.run(), ", ")
			equal(t, fmt.Sprint(most.Load(), len(written), slices.IsSorted(written)), fmt.Sprint(want, 16, true))
		})
	}
}

func TestARunStartsNoCallAfterASecondAndANewObjectGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDepot(t, func(*Input, Object, *Output) error {
			time.Sleep(250 * time.Millisecond)
			return nil
		}, numberedCrates("c", 70)...)
		d.withMovingClock()
		count := func() string {
			return fmt.Sprint(len(strings.Fields(d.called())), " ", d.asksToContinue(), " ", d.last.gauge(queuedGauge))
		}
		equal(t, count(), "32 true 38")
		d.add(d.json(crate("new", "")))
		d.edit("Crate c69", ".spec.size = 1")
		equal(t, count(), "32 true 7")
		contains(t, strings.Join(d.calls[:8], " "), "new")
		contains(t, strings.Join(d.calls[:8], " "), "c69")
		equal(t, count(), "7 false ")
		equal(t, count(), "0 false ")
	})
}

func TestWithoutAMemoryARunCallsAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDepot(t, func(*Input, Object, *Output) error {
			time.Sleep(time.Second)
			return nil
		}, numberedCrates("c", 20)...)
		d.withMovingClock()
		d.env[protocol.Sandbox] = d.dir
		d.env[protocol.BackoffPath] = filepath.Join(d.dir, "missing", "backoff")
		equal(t, len(strings.Fields(d.called())), 20)
		contains(t, d.last.stdout, "each run will call all objects")
	})
}

func TestTenHangingCallsDelayAHealthyObjectByOneTimeout(t *testing.T) {
	const timeout = 5 * time.Second
	for _, variant := range []struct{ isStock, hidesError bool }{{}, {isStock: true}, {hidesError: true}} {
		synctest.Test(t, func(t *testing.T) {
			d := newDepot(t, func(in *Input, object Object, out *Output) error {
				if strings.HasPrefix(object.Name(), "hangs") {
					time.Sleep(timeout)
					if variant.hidesError {
						out.RunAt(in.Now())
						return nil
					}
					return errors.New("timeout")
				}
				// It takes three runs with writes to be ready.
				out.SetCondition(object, Own(out, object, mapNamed(object.Name(), "1")))
				return nil
			}, numberedCrates("hangs", 10)...)
			d.withMovingClock()
			if variant.isStock {
				delete(d.env, protocol.NotesPath)
			}
			hung := map[string]int{}
			for i := range 12 {
				name, began := fmt.Sprint("z", i), time.Now()
				// It arrives just after a snapshot, at first while nothing is known of the others.
				for add := true; d.get("Crate "+name, "status.conditions.0.status") != "True"; add = false {
					d.calls = nil
					d.run(func() {
						if add {
							d.add(d.json(crate(name, "")))
						}
					})
					for _, called := range d.calls {
						hung[called]++
					}
				}
				if took := time.Since(began); took > timeout {
					t.Errorf("%s has waited for %s", name, took)
				}
				time.Sleep(2 * time.Second)
			}
			if hung["hangs00"] < 2 || hung["hangs09"] < 2 {
				t.Errorf("the failing objects are starved: %v", hung)
			}
		})
	}
}

func TestSteadyWritesDoNotStarveAFailingObject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDepot(t, func(_ *Input, object Object, out *Output) error {
			if object.Name() == "failing" {
				return errors.New("503")
			}
			time.Sleep(500 * time.Millisecond)
			out.Update(object, Set(size, object.Get(size).Int()+1))
			return nil
		}, crate("busy", ""), crate("failing", ""))
		d.withMovingClock()
		var runs []int
		for run := range 16 {
			if strings.Contains(d.called(), "failing") {
				runs = append(runs, run)
			}
		}
		equal(t, fmt.Sprint(runs), "[0 12]")
	})
}

func TestASlowReconcileDoesNotStarveTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDepot(t, func(*Input, Object, *Output) error {
			time.Sleep(2 * time.Second)
			return nil
		}, append(numberedCrates("c", 40), `{kind: Secret, metadata: {name: s}}`)...)
		d.withMovingClock()
		first := d.job.Run
		d.job.Run = func(in *Input, out *Output) error {
			err := first(in, out)
			Reconcile(in, out, sources, func(object Object, _ *Output) error {
				d.calls = append(d.calls, object.Name())
				return nil
			})
			return err
		}
		lacks(t, d.called(), "s")
		equal(t, fmt.Sprint(d.called(), " ", d.asksToContinue()), "s true")
		contains(t, d.called(), "c08")
	})
}

// newAttempts has a Run that reports the result of one attempt for each Crate.
func newAttempts(t *testing.T, try func(name string) error, objects ...string) *depot {
	d := &depot{}
	d.store = newStore(t, Job{Watches: []Watch{crates}, Run: func(in *Input, out *Output) error {
		for object := range in.Snapshot(crates) {
			condition := Condition{Type: "Ready", Status: "True", Reason: "Reached"}
			if err := out.Attempt(object, func() error {
				d.calls = append(d.calls, object.Name())
				return try(object.Name())
			}); err != nil {
				condition = notReady("Unreachable", err.Error())
				out.Event(object, Event{Reason: "Oversized", Message: err.Error()})
			}
			out.SetCondition(object, condition)
		}
		return nil
	}}, objects...).onClock(t).withMovingClock()
	return d
}

func TestAttemptsTakeTurnsAndAPostponedObjectIsNotWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newAttempts(t, func(string) error {
			time.Sleep(500 * time.Millisecond)
			return nil
		}, numberedCrates("c", 5)...)
		for range 2 {
			for _, want := range []string{"c00 c01 true", "c02 c03 true", "c04 false"} {
				equal(t, fmt.Sprint(d.called(), " ", d.asksToContinue()), want)
				lacks(t, d.last.operations, "postponed")
				equal(t, d.last.gauge(failingGauge), "0")
			}
		}
		equal(t, d.get("Crate c00", "status.conditions.0.status")+d.get("Crate c04", "status.conditions.0.status"), "TrueTrue")
	})
}

func TestAttemptsThatKeepFailingGoLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newAttempts(t, func(name string) error {
			if name == "healthy" {
				return nil
			}
			time.Sleep(5 * time.Second)
			return errors.New("timeout")
		}, numberedCrates("c", 3)...)
		equal(t, d.called()+d.called()+d.called(), "c00c01c02")
		d.add(d.json(crate("healthy", "")))
		time.Sleep(time.Minute)
		equal(t, d.called()+" "+d.called()+" "+d.called(), "c00 healthy c01")
		equal(t, d.get("Crate c02", crateReady)+d.last.gauge(failingGauge), `["False","Unreachable","timeout"]3`)
	})
}

func TestASlowAttemptDoesNotStarveAReconcile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDepot(t, func(*Input, Object, *Output) error { return nil }, crate("a", ""), `{kind: Secret, metadata: {name: s}}`)
		d.withMovingClock()
		reconcile := d.job.Run
		d.job.Run = func(in *Input, out *Output) error {
			for secret := range in.Snapshot(sources) {
				_ = out.Attempt(secret, func() error {
					d.calls = append(d.calls, secret.Name())
					time.Sleep(2 * time.Second)
					return nil
				})
			}
			return reconcile(in, out)
		}
		for _, want := range []string{"s true", "a true", "s false"} {
			equal(t, fmt.Sprint(d.called(), " ", d.asksToContinue()), want)
		}
	})
}

func TestAPostponedAttemptCostsNoChild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kept := Watch{Name: "kept", APIVersion: "v1", Kind: "Secret", Namespaces: []string{"ns"}}.Owned()
		s := newStore(t, Job{Watches: []Watch{crates, kept}, Run: func(in *Input, out *Output) error {
			var secrets []any
			for object := range in.Snapshot(crates) {
				var children []any
				_ = out.Attempt(object, func() error {
					time.Sleep(time.Second)
					children = append(children, mapNamed(object.Name(), "1"))
					secrets = append(secrets, map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": object.Name()}})
					return nil
				})
				Own(out, object, children...)
			}
			Keep(out, secrets...)
			return nil
		}}, crate("a", ""), crate("b", "")).onClock(t).withMovingClock()
		equal(t, s.run(), "CreateIfNotExists ConfigMap a, CreateIfNotExists Secret a")
		equal(t, s.run(), "CreateIfNotExists ConfigMap b, CreateIfNotExists Secret b")
		equal(t, s.run(), "")
	})
}

func TestARunThatNoneCouldContinueLeavesNothingOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slowly := func(string) error {
			time.Sleep(time.Second)
			return nil
		}
		count := func(d *depot, binding string) int {
			d.calls = nil
			context := strings.Replace(d.context(), `"binding":"sample"`, `"binding":"`+binding+`"`, 1)
			trial{job: d.job, env: d.env, dir: d.dir, values: "{}", context: context}.run(t).ok(t)
			return len(d.calls)
		}
		d := newDepot(t, func(*Input, Object, *Output) error { return slowly("") }, numberedCrates("c", 10)...)
		d.withMovingClock()
		equal(t, fmt.Sprint(count(d, "sample"), count(d, "sample"), count(d, protocol.AfterDeleteHelm)), "8 2 10")

		d = newAttempts(t, slowly, numberedCrates("c", 3)...)
		equal(t, count(d, protocol.BeforeHelm), 3)
		equal(t, fmt.Sprint(count(d, "sample"), count(d, protocol.BeforeHelm)), "1 3") // also in the middle of a round
		d.job.Values = Fields{Field("sample", "reached")}
		equal(t, count(d, "sample"), 3)
	})
}
