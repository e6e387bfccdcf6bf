package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/kube-client/klogtolog"
	"github.com/flant/shell-operator/pkg/app"
	kubeevents "github.com/flant/shell-operator/pkg/kube_events_manager"
	schedulemanager "github.com/flant/shell-operator/pkg/schedule_manager"
	shelloperator "github.com/flant/shell-operator/pkg/shell-operator"
	"github.com/flant/shell-operator/pkg/task/queue"
	"k8s.io/client-go/rest"

	"github.com/hookset/hookset/lib/internal/operator"
	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/real/relay"
)

// setupVariable turns this executable into the operator, and holds its setup as JSON.
const setupVariable = "HOOKCTL_OPERATOR"

type setup struct {
	Options
	Dir string
}

// This is an init and not a command of hookctl, since a test that uses hooktest has no main of ours.
func init() {
	encoded := os.Getenv(setupVariable)
	if encoded == "" {
		return
	}
	reports := &reporter{out: json.NewEncoder(os.Stdout)}
	if err := operate(encoded, reports); err != nil {
		reports.send(Report{Kind: Ended, Cause: WithoutContent(err.Error())})
		os.Exit(1)
	}
	os.Exit(0)
}

// operate does what the operator's own main does, and then follows commands until stdin ends.
func operate(encoded string, reports *reporter) error {
	var s setup
	if err := json.Unmarshal([]byte(encoded), &s); err != nil {
		return fmt.Errorf("%s is not for users to set: %w", setupVariable, err)
	}
	if err := errors.Join(os.Unsetenv(setupVariable), os.Setenv(relay.SocketVariable, filepath.Join(s.Dir, relaySocket))); err != nil {
		return err
	}
	settings := configure(s)
	logger := log.NewLogger(log.WithOutput(stockLog{reports}))
	log.SetDefault(logger)
	klogtolog.InitAdapter(false, log.NewNop())
	rest.SetDefaultWarningHandler(reports)
	op, err := load(s, settings, logger)
	if err != nil {
		return err
	}
	if !s.RealTime {
		op.ScheduleManager = stoppedClock{op.ScheduleManager}
		for _, name := range op.HookManager.GetHookNames() {
			op.HookManager.GetHook(name).RateLimiter.SetLimit(math.MaxFloat64) // executionMinInterval
		}
	}
	start := func() error { return op.Start(context.Background()) }
	isCurrent := func(binding *kubeevents.MonitorConfig) bool { return isCurrentInStock(op, binding) }
	if s.Hookset != nil {
		ours, err := operator.New(op, settings, log.NewNop(), *s.Hookset)
		if err != nil {
			return err
		}
		ours.OnOutcome = reports.sendOutcome
		webhooks, err := ours.ServeWebhooks("")
		if err != nil {
			return err
		}
		if _, err := webhooks.RegisterConversions(context.Background()); err != nil {
			return err
		}
		start = func() error { return ours.Start(operator.NoLease) }
		isCurrent = ours.IsCurrent
	}
	commands := json.NewDecoder(os.Stdin)
	if s.Webhooks != nil {
		reports.send(Report{Kind: Registered})
		if err := commands.Decode(new(Command)); err != nil {
			return err
		}
	}
	if err := start(); err != nil {
		return err
	}

	for commands.More() {
		var next Command
		if err := commands.Decode(&next); err != nil {
			return err
		}
		fire(op, next.Fire)
		if next.AwaitQueues {
			awaitQueues(op)
		}
		if next.AwaitSnapshots {
			awaitSnapshots(op, isCurrent)
		}
		if next.AwaitQueues || next.AwaitSnapshots {
			reports.send(Report{Kind: Reached})
		}
	}
	return nil
}

func load(s setup, settings *app.Config, logger *log.Logger) (*shelloperator.ShellOperator, error) {
	if s.Hookset != nil {
		return operator.Load(settings, logger)
	}
	return shelloperator.NewShellOperator(context.Background(), settings, shelloperator.WithLogger(logger))
}

func configure(s setup) *app.Config {
	const outOfReach = 10_000
	settings := app.NewConfig()
	settings.App.HooksDir = filepath.Join(s.Dir, hooksFolder)
	settings.App.TempDir = filepath.Join(s.Dir, "runs")
	settings.App.ListenAddress = host.Loopback
	settings.App.ListenPort = "0"
	settings.Debug.UnixSocket = filepath.Join(s.Dir, "debug")
	settings.Kube = app.KubeSettings{Config: s.Kubeconfig, ClientQPS: outOfReach, ClientBurst: outOfReach}
	settings.ObjectPatcher.KubeClientQPS = outOfReach
	settings.ObjectPatcher.KubeClientBurst = outOfReach
	if w := s.Webhooks; w != nil {
		settings.App.Namespace = w.Namespace
		settings.Admission.ConfigurationName = w.ConfigurationPrefix
		settings.Admission.ListenAddress, settings.Admission.ListenPort = host.Loopback, w.AdmissionPort
		settings.Admission.ServerCert, settings.Admission.ServerKey, settings.Admission.CA = w.Certificate, w.Key, w.Certificate
		settings.Conversion.ListenAddress, settings.Conversion.ListenPort = host.Loopback, w.ConversionPort
		settings.Conversion.ServerCert, settings.Conversion.ServerKey, settings.Conversion.CA = w.Certificate, w.Key, w.Certificate
	}
	kubeevents.DefaultSyncTime = pollInterval // how often it looks whether a binding has started
	if !s.RealTime {
		queue.DefaultInitialDelayOnFailedTask = 200 * time.Millisecond
	}
	return settings
}

// stoppedClock fires no schedule by itself.
type stoppedClock struct {
	schedulemanager.ScheduleManager
}

func (stoppedClock) Start() {}

// fire returns once the runs are queued.
func fire(op *shelloperator.ShellOperator, crontabs []string) {
	ticks := op.ScheduleManager.Ch()
	for _, crontab := range crontabs {
		ticks <- crontab
	}
	// No schedule has the empty crontab. These pass through only when all before them have been handled.
	for range cap(ticks) + 1 {
		ticks <- ""
	}
}
