package hook

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// reconcileEverything depends on each thing that a call can: its fields, its children, a name that may be taken,
// another object, a whole snapshot and the time. Its final state follows from those alone.
func reconcileEverything(in *Input, object Object, out *Output) error {
	count, data := object.Get(size).Int(), ""
	out.Gauge("size", float64(count), nil)
	if secret, exists := Lookup(out, sources, "ns", object.Text(source)); exists {
		data = secret.Text(payload)
	}
	if data == "bad" {
		return errors.New("the source is bad")
	}
	if count == 2 {
		data += fmt.Sprint(len(slices.Collect(in.Snapshot(sources))))
	}
	if at := noon.Add(time.Duration(count) * time.Minute); in.Now().Before(at) {
		out.RunAt(at)
		data += " early"
	}
	wanted := []any{mapNamed(object.Name(), data)}
	if count == 3 {
		wanted = append(wanted, mapNamed(object.Name()+"-extra", data))
		out.Event(object, Event{Reason: "Oversized", Message: data})
	}
	out.SetCondition(object, Own(out, object, wanted...))
	return nil
}

// disturb makes one random change that does not come from the hook.
func (s *store) disturb(random *rand.Rand) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	name, secret := pick("a", "b", "c"), pick("s", "t")
	child := "ConfigMap " + name + pick("", "-extra")
	edit := func(object, filter string) {
		if s.objects[object] != "" {
			s.edit(object, filter)
		}
	}
	switch random.IntN(10) {
	case 0:
		edit("Crate "+name, ".spec.size = "+pick("0", "1", "2", "3"))
	case 1:
		edit("Crate "+name, ".spec.source = "+encode(secret))
	case 2:
		s.add(s.json(fmt.Sprintf(`{kind: Secret, metadata: {name: %s, namespace: ns}, data: {payload: %s}}`, secret, pick("one", "two", "bad"))))
	case 3:
		delete(s.objects, "Secret "+secret)
	case 4:
		edit(child, pick(`.data.a = "theirs"`, "del(.metadata.labels, .metadata.ownerReferences)"))
	case 5:
		delete(s.objects, child)
	case 6:
		edit("Crate "+name, "del(.status)")
	case 7:
		edit("Crate "+name, `.metadata.annotations["hookset.io/paused"] = `+pick(`"true"`, `"false"`, `"false"`))
	case 8:
		s.add(s.json(`{kind: ConfigMap, metadata: {namespace: ns, name: ` + strings.TrimPrefix(child, "ConfigMap ") + `}}`))
	case 9:
		s.advance(25 * time.Second)
	}
}

// After any history, a run that calls every object must find nothing to add to the runs that have skipped some.
func TestSkippingNeverChangesTheFinalState(t *testing.T) {
	runs, calls := 0, 0
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 40))
		d := newDepot(t, reconcileEverything, crate("a", "size: 1, source: s"), crate("b", "size: 3, source: t"), crate("c", "size: 0"))
		d.env["HOOKSET_RESYNC"] = "@every 24h" // which would hide a missed call
		for round := range 8 {
			for range 1 + random.IntN(3) {
				d.disturb(random)
				switch random.IntN(6) {
				case 0:
					d.try() // its writes are refused
				case 1:
					d.run()
				case 2:
					d.loseMemory()
				}
			}
			for d.calls = nil; d.run() != "" || d.last.gauge(pendingGauge) != "0"; runs++ {
				d.advance(2 * time.Second)
			}
			calls += len(d.calls)
			runs++
			skipping := d.last
			all := trial{job: d.job, env: d.env, context: d.context()}.run(t).ok(t)
			isPaused := slices.ContainsFunc(slices.Collect(maps.Values(d.objects)), func(object string) bool {
				return gjson.Get(object, `metadata.annotations.hookset\.io/paused`).Str == "true"
			})
			// The gauges of a paused object are known only from the memory.
			if all.operations != "" || (!isPaused && all.gauge("size")+all.gauge(failingGauge) != skipping.gauge("size")+skipping.gauge(failingGauge)) {
				t.Fatalf("seed %d, round %d: calling all gives\n%s%s\nafter\n%s", seed, round, all.operations, all.metrics, skipping.metrics)
			}
		}
	}
	if calls > 2*runs {
		t.Errorf("%d runs have made %d calls, so little was skipped", runs, calls)
	}
}
