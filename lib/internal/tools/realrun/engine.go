// Package realrun runs hooks under the real shell-operator on a throw-away API server: once, as an
// Engine of package simulate, or for as long as someone works on them.
package realrun

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/operation"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/realcluster"
	"github.com/hookset/hookset/lib/internal/tools/realoperator"
	"github.com/hookset/hookset/lib/internal/tools/rights"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

type engine struct {
	*simulate.Session
	// allowed is what scripts may do. With none, and a script among the hooks, the operator may do everything.
	allowed  []hook.Permission
	realTime bool

	cluster *realcluster.Cluster
	// unsynced is set while the server has changes that the Session's cluster lacks.
	unsynced bool
	// namespaced says, for each kind of which an object has been seen, whether it had a namespace.
	namespaced map[schema.GroupKind]bool

	operator *realoperator.Operator
	hooks    []*hookState
	runs     *runs
	answerer answerer
}

type hookState struct {
	program.Hook
	config program.Config
	// role is checked here only if the API server does not check it.
	role *rights.Role
	// unreported are the runs that have ended, of which the operator has not spoken yet.
	unreported []endedRun
	// failure is that of the last run, if the hook will try again.
	failure error
	// lastWrites are the operations of the last run, and earlierWrites those of the run before it.
	lastWrites, earlierWrites []operation.Operation
}

// Engine returns the maker of the simulate.Engine with real servers. allowed is what scripts may do.
func Engine(allowed []hook.Permission) func(*simulate.Session) simulate.Engine {
	return func(session *simulate.Session) simulate.Engine { return &engine{Session: session, allowed: allowed} }
}

func (e *engine) Start(ctx context.Context) error {
	if err := e.startCluster(ctx); err != nil {
		return err
	}
	return e.startOperator(ctx)
}

func (e *engine) Close() {
	e.stopOperator()
	if e.cluster != nil {
		e.cluster.Close()
	}
}

func (e *engine) startCluster(ctx context.Context) (err error) {
	if e.Addon {
		return errors.New("values are for addon-operator, and the real operator here is shell-operator; run without one of the two")
	}
	if e.Access.Home, err = program.NewHome(e.Dir); err != nil {
		return err
	}
	e.Tell("starting etcd and kube-apiserver")
	if e.cluster, err = realcluster.Open(ctx, e.Cluster); err != nil {
		return err
	}
	objects := e.Cluster.Objects()
	e.namespaced = map[schema.GroupKind]bool{}
	e.noteScopes(objects...)
	for _, step := range e.Steps {
		e.noteScopes(step.Apply...)
	}
	kinds, err := e.kindsOf(objects)
	if err != nil {
		return err
	}
	e.Tell("storing %d objects", len(objects))
	return e.cluster.Load(ctx, objects, kinds)
}

func (e *engine) startOperator(ctx context.Context) error {
	e.Tell("starting shell-operator")
	if err := e.cluster.DropAdmission(ctx); err != nil {
		return err
	}
	// A hook may ask the cluster for its config, before it is known what the hook may do.
	if err := e.admitAs(realcluster.Admin); err != nil {
		return err
	}
	configs, err := e.Configs(ctx)
	if err != nil {
		return err
	}
	e.hooks = nil
	printed := make([][]byte, len(configs))
	for i, config := range configs {
		e.hooks = append(e.hooks, &hookState{Hook: e.Known[i], config: config})
		if printed[i], err = json.Marshal(config.Fields); err != nil {
			return err
		}
	}
	in := install.Installation{Name: realcluster.AccountName, Namespace: realcluster.AccountName, Hooks: program.Descriptions(e.Known...)}
	if err := e.restrict(ctx, in); err != nil {
		return err
	}
	// A hook may create a CRD at its start. Then a missing one is made only when the operator misses it.
	if !slices.ContainsFunc(configs, func(config program.Config) bool { return config.OnStartup != nil }) {
		if err := e.defineWatched(ctx, e.hooks...); err != nil {
			return err
		}
	}
	options := realoperator.Options{Kubeconfig: e.Access.Kubeconfig(), RealTime: e.realTime}
	if options.Webhooks, err = e.webhookOptions(in); err != nil {
		return err
	}
	if e.operator, err = realoperator.Start(options, printed); err != nil {
		return err
	}
	e.runs = newRuns(ctx)
	return e.connectWebhooks(ctx, in, options.Webhooks)
}

func (e *engine) stopOperator() {
	if e.operator != nil {
		e.operator.Stop()
		e.runs.stop()
		_ = e.takeAnswers() // a failure of hooks that are being replaced is no news
		e.operator = nil
	}
}

// restrict gives the operator and the hooks the RBAC that hookctl manifests would print, if all that they do is known.
func (e *engine) restrict(ctx context.Context, in install.Installation) error {
	if len(in.Hooks) < len(e.hooks) && len(e.allowed) == 0 {
		for _, h := range e.hooks {
			if h.Description != nil {
				h.role = new(rights.RoleOf(*h.Description))
			}
		}
		return nil
	}
	for _, h := range e.hooks {
		if h.Description != nil {
			continue
		}
		script, err := rights.DescribeScript(h.Name, h.config, e.allowed)
		if err != nil {
			return err
		}
		in.Scripts = append(in.Scripts, script)
	}
	if len(in.Scripts) == 0 && len(e.allowed) > 0 {
		return rights.ErrNoScript
	}
	if err := e.cluster.Grant(ctx, in.RBAC(), in.Needs()); err != nil {
		return err
	}
	return e.admitAs(realcluster.Operator)
}

// admitAs writes the hooks' kubeconfig, and the files of a Pod's ServiceAccount.
func (e *engine) admitAs(user realcluster.User) error {
	e.Access.Tools = e.cluster.Tools
	e.Access.Account = filepath.Join(e.Dir, "account")
	e.Access.Host = realcluster.Host
	e.Access.Port = e.cluster.Port
	certificate, err := e.cluster.Certificate()
	if err != nil {
		return err
	}
	if err := os.Mkdir(e.Access.Account, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	for name, content := range map[string]string{"token": e.cluster.Token(user), "ca.crt": string(certificate), "namespace": "default"} {
		if err := os.WriteFile(filepath.Join(e.Access.Account, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return e.cluster.WriteKubeconfig(e.Access.Kubeconfig(), user)
}

func (e *engine) Fire(crontabs []string) { e.operator.Fire(crontabs) }

func (e *engine) tend(ctx context.Context) (realcluster.Activity, error) {
	activity, err := e.cluster.Tend(ctx)
	e.unsynced = e.unsynced || activity.Any
	return activity, err
}

// sync brings the Session's cluster up to date.
func (e *engine) sync(ctx context.Context) error {
	if _, err := e.tend(ctx); err != nil || !e.unsynced {
		return err
	}
	e.unsynced = false
	return e.cluster.Sync(ctx)
}
