// Package real runs hooks under the real shell-operator on a throw-away API server: once, as an
// Engine of package simulate, or for as long as someone works on them.
package real

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/operator"
	"github.com/hookset/hookset/lib/internal/tools/apiserver"
	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/real/supervisor"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// An Engine is a simulate.Engine.
type Engine struct {
	// Allowed is what scripts may do. With none, and a script among the hooks, the operator may do everything.
	Allowed []protocol.Permission

	sim      simulate.Simulation
	journal  *simulate.Journal
	realTime bool
	// dir is a private folder.
	dir  string
	undo []func()

	cluster *apiserver.Cluster

	operator *supervisor.Operator
	queues   []*queue
	// checksRights is set if the API server lets the operator do everything.
	checksRights bool
	runs         *runs
	answerer     answerer
}

// Start starts the servers, loads the state, and starts the operator.
func (e *Engine) Start(ctx context.Context, sim simulate.Simulation, journal *simulate.Journal) (kube.ChangeSet, error) {
	err := e.startCluster(ctx, sim, journal)
	if err == nil {
		err = e.startOperator(ctx)
	}
	return sim.State.TakeChanges(), err
}

// Restart ends the operator with the runs that it has queued.
func (e *Engine) Restart(ctx context.Context) (kube.ChangeSet, error) {
	e.stopOperator()
	return e.finish(ctx, e.startOperator(ctx))
}

// Close leaves nothing behind.
func (e *Engine) Close() {
	e.stopOperator()
	for _, undo := range slices.Backward(e.undo) {
		undo()
	}
}

// AsGiven has nothing to leave out, since what the server fills in never enters the State.
func (e *Engine) AsGiven(o kube.Object) kube.Object { return o }

func (e *Engine) startCluster(ctx context.Context, sim simulate.Simulation, journal *simulate.Journal) error {
	if sim.Launch.Addon {
		return errors.New("values are for addon-operator, and the real operator here is shell-operator; run without one of the two")
	}
	// A bad clock fails the hook's run.
	if now, _ := sim.Launch.Now(); !now.IsZero() && time.Since(now).Abs() > time.Minute {
		return fmt.Errorf("the hooks' clock is set to %s, but a real API server stamps objects with the real time; "+
			"leave Now out, or run in memory", now.Format(time.RFC3339))
	}
	dir, removeDir, err := host.TempDir()
	if err != nil {
		return err
	}
	e.undo = append(e.undo, removeDir)
	e.dir = dir
	e.sim = sim
	e.journal = journal
	if e.sim.Launch.Access.Home, err = program.NewHome(dir); err != nil {
		return err
	}
	journal.Progress("starting etcd and kube-apiserver")
	if e.cluster, err = apiserver.Open(ctx, sim.State); err != nil {
		return err
	}
	e.undo = append(e.undo, e.cluster.Close)
	objects := sim.State.Objects.Sorted()
	journal.Progress("storing %d objects", len(objects))
	return e.cluster.Load(ctx, objects)
}

func (e *Engine) startOperator(ctx context.Context) (err error) {
	e.journal.Progress("starting shell-operator")
	// A hook may ask the cluster for its config, before it is known what the hook may do.
	if err := cmp.Or(e.cluster.DropAdmission(ctx), e.admitAs(apiserver.Admin)); err != nil {
		return err
	}
	if err := e.sim.Configure(ctx, e.journal); err != nil {
		return err
	}
	hooks := e.sim.Hooks
	e.queues = nil
	printed := make([][]byte, len(hooks))
	for i, h := range hooks {
		e.queues = append(e.queues, &queue{hook: h})
		if printed[i], err = json.Marshal(h.Config.Fields); err != nil {
			return err
		}
	}
	in := install.Installation{Name: apiserver.AccountName, Namespace: apiserver.AccountName, Hooks: hooks, HooksetOperator: e.sim.Launch.HooksetOperator, Registers: true}
	if err := e.restrict(ctx, in); err != nil {
		return err
	}
	// A hook may create a CRD at its start. Then a missing one is made only when the operator misses it.
	if !slices.ContainsFunc(hooks, func(h *program.Hook) bool { return h.Config.OnStartup != nil }) {
		if err := e.defineWatched(ctx, hooks...); err != nil {
			return err
		}
	}
	options := supervisor.Options{Kubeconfig: e.sim.Launch.Access.Kubeconfig(), RealTime: e.realTime}
	if e.sim.Launch.HooksetOperator {
		limits, err := operator.ParseLimits(e.sim.Launch.Value)
		if err != nil {
			return err
		}
		options.Hookset = &limits
	}
	if options.Webhooks, err = e.webhookOptions(in); err != nil {
		return err
	}
	if e.operator, err = supervisor.Start(options, printed); err != nil {
		return err
	}
	e.runs = newRuns(ctx)
	return e.connectWebhooks(ctx, in, options.Webhooks)
}

func (e *Engine) stopOperator() {
	if e.operator != nil {
		e.operator.Stop()
		e.runs.stop()
		_ = e.takeAnswers() // a failure of hooks that are being replaced is no news
		e.operator = nil
	}
}

// restrict gives the operator and the hooks the RBAC that hookctl manifests would print, if all that they do is known.
func (e *Engine) restrict(ctx context.Context, in install.Installation) error {
	e.checksRights = program.HasScripts(in.Hooks) && len(e.Allowed) == 0
	if e.checksRights {
		return nil
	}
	if err := program.DescribeScripts(in.Hooks, e.Allowed); err != nil {
		return err
	}
	in.IsLocal = true
	if err := e.cluster.Grant(ctx, in.RBAC(), in.Needs()); err != nil {
		return err
	}
	return e.admitAs(apiserver.Operator)
}

// admitAs writes the hooks' kubeconfig, and the files of a Pod's ServiceAccount.
func (e *Engine) admitAs(user apiserver.User) error {
	access := &e.sim.Launch.Access
	access.Tools = e.cluster.Tools
	access.Account = filepath.Join(e.dir, "account")
	access.Port = e.cluster.Port
	certificate, err := e.cluster.Certificate()
	if err != nil {
		return err
	}
	if err := os.Mkdir(access.Account, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	for name, content := range map[string]string{"token": e.cluster.Token(user), "ca.crt": string(certificate), "namespace": "default"} {
		if err := os.WriteFile(filepath.Join(access.Account, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return e.cluster.WriteKubeconfig(access.Kubeconfig(), user)
}

// finish ends a method of simulate.Engine. A webhook's failure is the cause of any other.
func (e *Engine) finish(ctx context.Context, failure error) (kube.ChangeSet, error) {
	failure = cmp.Or(failure, e.cluster.Sync(ctx))
	return e.sim.State.TakeChanges(), cmp.Or(e.takeAnswers(), failure)
}
