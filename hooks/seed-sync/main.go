// Command seed-sync keeps Kubermatic seed clusters in step with their master.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"sync"
	"time"

	"k8s.io/klog/v2"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/names"
)

var (
	namespaceSetting = hook.Setting{
		Name:    "HOOKSET_SEED_NAMESPACE",
		Default: "kubermatic",
		Help:    "namespace of the Seeds, their kubeconfig Secrets and the KubermaticConfiguration",
	}
	timeoutSetting = hook.Setting{
		Name:    "HOOKSET_SEED_TIMEOUT",
		Default: "10s",
		Help:    "deadline for all requests to one seed in one run",
	}
)

func main() {
	// The logs of client-go and net/http can quote what a seed answers.
	klog.SetLogger(klog.Logger{})
	log.SetOutput(io.Discard)
	hook.Main(hook.Hook{
		Name:     "seed-sync",
		Summary:  "Copies each Kubermatic Seed, its kubeconfig Secret and the KubermaticConfiguration to the seed's cluster.",
		Resync:   "* * * * *",
		Settings: []hook.Setting{namespaceSetting, timeoutSetting},
		Setup:    setup,
	})
}

type syncer struct {
	watches
	timeout time.Duration
}

func setup(settings hook.Settings) (hook.Job, error) {
	namespace, namespaceErr := hook.Parse(settings, namespaceSetting, names.Namespace)
	timeout, timeoutErr := hook.Parse(settings, timeoutSetting, parseTimeout)
	s := syncer{newWatches(namespace), timeout}
	return hook.Job{
		Queue:               "/modules/seed-sync",
		IsolateFailures:     true,
		Watches:             []hook.Watch{s.seeds, s.configurations, s.secrets},
		SkipSynchronization: true,
		Writes: []hook.Permission{
			s.seeds.Permit("get", "update"),
			{APIVersion: "v1", Kind: "Event", Namespaces: []string{namespace}, Verbs: []string{"create", "get", "update"}},
		},
		Run: s.run,
	}, cmp.Or(namespaceErr, timeoutErr)
}

// run returns no error for any seed's sake: that would discard the other Seeds' finalizers and Events.
func (s syncer) run(in *hook.Input, out *hook.Output) error {
	m := readMaster(in, s.watches)
	outcomes := make([]outcome, len(m.seeds))
	var all sync.WaitGroup
	for i, seed := range m.seeds {
		r := reconciler{master: m, seed: seed, dryRun: in.DryRun(), connect: connectLive}
		if dir := in.Sandbox(); dir != "" {
			r.connect = sandboxConnector(dir)
		}
		all.Go(func() { outcomes[i] = s.withDeadline(r) })
	}
	all.Wait()
	report(in, out, m, outcomes)
	return nil
}

func (s syncer) withDeadline(r reconciler) (result outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			result = outcome{err: fmt.Errorf("internal error: a panic of type %T", cause)}
		}
	}()
	ctx, cancel := context.WithTimeoutCause(context.Background(), s.timeout, fmt.Errorf("no answer within %s", s.timeout))
	defer cancel()
	return r.reconcile(ctx)
}

func parseTimeout(text string) (time.Duration, error) {
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, errors.New("want a positive duration with its unit, such as 10s")
	}
	return timeout, nil
}
