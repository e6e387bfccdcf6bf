package simulate

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tooltest"
)

// A recorder is an Engine whose hook labels each Node, and that notes what it is asked.
type recorder struct {
	sim     Simulation
	journal *Journal
	calls   []string
	// onSettle, if set, stands for a run of another hook.
	onSettle func() error
}

func (r *recorder) Start(ctx context.Context, sim Simulation, journal *Journal) (kube.ChangeSet, error) {
	r.sim = sim
	r.journal = journal
	return nil, sim.Configure(ctx, journal)
}

func (r *recorder) Apply(_ context.Context, edits Edits) (kube.ChangeSet, error) {
	for _, edit := range edits.List {
		key := kube.KeyOf(edit.Object)
		switch {
		case edit.Deletes:
			r.calls = append(r.calls, "delete "+key.Name)
			r.sim.State.Put(key, nil)
		case edit.MergePatch != nil:
			r.calls = append(r.calls, "patch "+string(edit.MergePatch))
		default:
			r.calls = append(r.calls, "create "+key.Name)
			r.sim.State.Put(key, edit.Object)
		}
	}
	return r.sim.State.TakeChanges(), nil
}

func (r *recorder) Restart(context.Context) (kube.ChangeSet, error) {
	r.calls = append(r.calls, "restart")
	return nil, nil
}

func (r *recorder) Settle(_ context.Context, crontabs []string) (_ kube.ChangeSet, err error) {
	if len(crontabs) > 0 {
		r.calls = append(r.calls, "fire "+strings.Join(crontabs, ", "))
	}
	for _, o := range r.sim.State.Objects.Where(func(key kube.Key) bool { return key.Kind == "Node" }) {
		o = o.DeepCopy()
		o.SetLabels(labels.Merge(o.GetLabels(), labels.Set{"seen": "yes"}))
		r.sim.State.Put(kube.KeyOf(o), o)
	}
	if r.onSettle != nil {
		err = r.onSettle()
	}
	return r.sim.State.TakeChanges(), err
}

func (r *recorder) Convert(context.Context, []kube.Object, kube.Kind) ([]kube.Object, error) {
	return nil, nil
}

func (r *recorder) AsGiven(o kube.Object) kube.Object { return o }

func (r *recorder) Close() { r.calls = append(r.calls, "close") }

func load(t *testing.T, bindings, state string) Simulation {
	t.Helper()
	hooks, err := program.Finder{}.FindAll(t.Context(), []string{tooltest.Script(t, "hook", bindings, "")})
	tooltest.Must(t, err)
	sim := Simulation{Hooks: hooks}
	_, err = sim.Load(t.Context(), Files{State: []string{kube.Stdin}}, strings.NewReader(state), nil)
	tooltest.Must(t, err)
	return sim
}

func objects(t *testing.T, sim *Simulation, text string) []kube.Object {
	t.Helper()
	read, err := sim.ReadStep(strings.NewReader(text), kube.Stdin)
	tooltest.Must(t, err)
	return read
}

func names(changes kube.ChangeSet) (all []string) {
	for _, change := range changes {
		all = append(all, change.Key.Name)
	}
	return all
}

const nodeA = "\n- {apiVersion: v1, kind: Node, metadata: {name: a, labels: {old: x}}}"

func TestStageHasTheHooksChangesAndTheResultHasAll(t *testing.T) {
	sim := load(t, "onStartup: 1", nodeA)
	sim.Steps = []Step{
		{Apply: objects(t, &sim, strings.Replace(nodeA, "old", "new", 1)+`
- {apiVersion: v1, kind: Node, metadata: {name: b}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}`)},
		{DeleteNamed: []string{"Node b"}},
		{Title: "last", DeleteNamed: []string{"Node b"}},
	}
	engine := &recorder{}
	result, err := sim.Run(t.Context(), engine)
	tooltest.Equal(t, err, "last: Node b does not exist")
	// As with kubectl apply, the patch takes the earlier file's label away, and not the hook's.
	tooltest.Equal(t, engine.calls, `[create b create c patch {"metadata":{"labels":{"new":"x","old":null}}} delete b close]`)
	var byStage [][]string
	for _, stage := range result.Stages {
		byStage = append(byStage, names(stage.Cluster.Changes))
	}
	tooltest.Equal(t, byStage, "[[a] [b] [] []]")
	tooltest.Equal(t, names(result.Cluster.Changes), "[c a]")
	tooltest.Equal(t, result.Stages[1].Cluster.Objects.Named("Node b").GetLabels(), "map[seen:yes]")
}

func TestSchedulesFireAtStartUpAndWhenTheyAreDue(t *testing.T) {
	sim := load(t, `schedule: [{crontab: "0 * * * *"}, {crontab: "0 3 * * *"}]`, "")
	sim.Launch = sim.Launch.At(time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC))
	sim.Steps = []Step{{Advance: 59 * time.Minute}, {Advance: time.Minute}, {Advance: 2 * time.Hour}}
	engine := &recorder{}
	_, err := sim.Run(t.Context(), engine)
	tooltest.Must(t, err)
	tooltest.Equal(t, engine.calls, "[fire 0 * * * *, 0 3 * * * fire 0 * * * * fire 0 * * * *, 0 3 * * * close]")
}

func TestMaskerKnowsEachCredentialThatARunHasMet(t *testing.T) {
	secret := func(name string) string {
		return `{"apiVersion":"v1","kind":"Secret","metadata":{"namespace":"default","name":"` + name + `"},"data":{"a":"` +
			base64.StdEncoding.EncodeToString([]byte("planted-"+name)) + `"}}`
	}
	sim := load(t, "onStartup: 1", secret("deleted"))
	sim.Steps = []Step{{DeleteNamed: []string{"Secret default/deleted"}}, {Apply: objects(t, &sim, secret("applied"))}}
	engine := &recorder{}
	engine.onSettle = func() error {
		engine.journal.Guard(kube.DecodeObject([]byte(secret("passing"))))
		engine.journal.Record(program.Run{IsReview: true, Context: []byte(`[{"review":{"request":{"object":` + secret("denied") + `}}}]`)})
		return os.WriteFile(filepath.Join(engine.sim.Launch.Sandbox, "far.json"), []byte(`{"kind":"List","items":[`+secret("remote")+`]}`), 0o600)
	}
	result, err := sim.Run(t.Context(), engine)
	tooltest.Must(t, err)
	tooltest.Equal(t, result.Masker().Text("planted-deleted planted-applied planted-passing planted-denied planted-remote planted-other"), "*** *** *** *** *** planted-other")
	tooltest.Equal(t, fmt.Sprint(names(result.Remotes["far"].Changes), names(result.Stages[1].Remotes["far"].Changes)), "[remote] []")
}

func TestLimitsCountWithinAStage(t *testing.T) {
	for repeats, want := range map[int]string{maxRepeats: "<nil>", maxRepeats + 1: "it never settles: Node a still changes after 25 runs"} {
		sim := load(t, "onStartup: 1", "")
		sim.Steps = make([]Step, 2)
		engine := &recorder{}
		engine.onSettle = func() (err error) {
			for range repeats {
				err = engine.journal.CountRepeat("Node a")
			}
			return err
		}
		_, err := sim.Run(t.Context(), engine)
		tooltest.Equal(t, err, want)
	}
}
