package hook

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// A Hook is one executable.
type Hook struct {
	// Name is the executable's name: lower-case letters, digits and hyphens.
	// It is also the bindings' group, and what HOOKSET_DISABLE and HOOKSET_ONLY list.
	Name string

	// Summary says in one sentence what the hook does.
	Summary string

	// Resync is the default crontab of the safety-net schedule. Empty means every 10 minutes.
	Resync string

	// Settings are the hook's own environment variables.
	Settings []Setting

	// Tunable are those of the Settings on which no permission, toleration, CRD or webhook's scope depends. A chart
	// from hookctl chart lets its values change these, and fixes the others when it is written.
	Tunable []Setting

	// Setup turns settings into a Job. It runs for --config too, so an error stops the operator at
	// start-up. It must have no side effects.
	Setup func(Settings) (Job, error)
}

// A Job is what a hook does under given settings.
type Job struct {
	// Off, if not empty, leaves the hook without bindings and permissions, whatever else the Job has.
	// It says how to turn the hook on, as in "set TEAM_LABEL". hookctl prints it for a hook that is named.
	Off string

	// Queue is the operator's queue for this hook. Empty means one that is named after the hook, or "main" if the job is Blocking.
	Queue string

	// Watches are the kubernetes bindings. A change in any of them gives a run with all their snapshots.
	Watches []Watch

	// Blocking is for a hook that the others in its Queue must wait for: the operator repeats a run that fails,
	// or whose operation is refused, until it succeeds. Such a job has no Tick, [Reconcile],
	// [Output.RunAt] or [Output.Attempt].
	//
	// By default a failure holds up no other object, hook or Helm release. The queue goes on, and Run is
	// called again at every HOOKSET_RETRY. Gauges and values stay current meanwhile, and the gauge
	// hookset_pending_operations counts Run's operations.
	// A slow write still delays the Queue, and at start-up every later hook; see SkipSynchronization.
	// The operations of a beforeHelm or afterHelm run are left to the next run, so Run must ask for
	// them whatever triggered it. A failure in onStartup or afterDeleteHelm still blocks.
	Blocking bool

	// Deprecated: IsolateFailures does nothing, since that is the default; see Blocking.
	IsolateFailures bool

	// Tick is how late the run may be that [Output.RunAt], or a failure in a [Reconcile] or an [Output.Attempt], asks
	// for: whole seconds, up to a minute. Zero leaves those runs to HOOKSET_RETRY, which is every 30 seconds.
	// A tick with nothing due does not call Run, but the operator still writes the snapshots for it.
	Tick time.Duration

	// Concurrency is how many calls a [Reconcile] makes at once. Zero means eight.
	Concurrency int

	// SkipSynchronization leaves out the run on the first list. That run is in "main" whatever Queue
	// says, so a hook that may be slow sets this, and first runs at an event or the next resync.
	SkipSynchronization bool

	// OneReplica is for a hook with side effects of its own, which two operators must not have at once.
	// A chart without leader election then refuses a second replica.
	OneReplica bool

	// OnStartup, if positive, is the order of a run at the operator's start. That run has no snapshots.
	OnStartup int

	// BeforeHelm, AfterHelm and AfterDeleteHelm, if positive, are the orders of addon-operator's Helm
	// bindings. They are left out under shell-operator, which would refuse to start.
	BeforeHelm, AfterHelm, AfterDeleteHelm int

	// Writes are the permissions that Run's operations need. Tools derive RBAC from them, and
	// hookctl run and hooktest refuse an operation that they do not allow. The methods that
	// extend a Watch, such as [Watch.WithChildren], add their own.
	Writes []Permission

	// Values are the paths that Run sets. Tools derive a module's values schema from them.
	Values Fields

	// PublicValues are the values that a recording may keep and hookctl may print. All others that
	// Run reads or sets count as credentials.
	PublicValues Fields

	// Tolerates lists the keys of taints that this hook waits on. The operator's pod must tolerate
	// them, or a new cluster could never start it.
	Tolerates []string

	// DaemonSets are those whose Pods the hook waits for. hookctl doctor checks that each one exists,
	// tolerates the taints in Tolerates, and can run on the Nodes that need it.
	DaemonSets []DaemonSet

	// Checks are problems that Run reports. If there are any, hookctl doctor looks for them in a dry run
	// on the live cluster's objects. After one that fails, it claims no later one as passed.
	Checks []Check

	// Run decides from the current state. It should ask for nothing when the state is already right.
	// Blocking says what follows an error.
	// A job with Webhooks may do without it, and then has no Watches and no resync.
	Run func(*Input, *Output) error

	// Webhooks answer the API server's requests. They need shell-operator: under addon-operator, --config fails.
	Webhooks []Webhook

	bindings   []webhookBinding
	needsStart bool
}

// A DaemonSet has a Namespace and a Name. Its NodeSelector, in kubectl's syntax, picks the Nodes that need its Pod; empty means all.
type DaemonSet = protocol.DaemonSet

// A Check fails for each problem that [Tally.Add] gets with its Reason. Its field Passed says what holds if there is
// no such problem, as in "the templates are valid", and its Fix says what to do about one.
type Check = protocol.Check

// A Permission is a set of API verbs on some objects. [Output.Update], JQPatch and CreateOrUpdate need
// get and update; the other patches need patch; Delete needs get besides delete.
// [Output.UpdateSubresource] needs get on the object, and update with Subresource set.
type Permission struct {
	APIVersion  string
	Kind        string
	Resource    string // as in Watch
	Subresource string
	Namespaces  []string // none means all
	Names       []string // none means all
	Verbs       []string
}

func (h *Hook) validate() error {
	if h.Name == "" || strings.Trim(h.Name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return fmt.Errorf("hook name %q must be lower-case letters, digits and hyphens", h.Name)
	}
	if h.Setup == nil {
		return errors.New("the hook has no Setup")
	}
	var names []string
	for _, setting := range h.settings() {
		if setting.Name == "" || slices.Contains(names, setting.Name) {
			return fmt.Errorf("setting name %q is empty or declared twice", setting.Name)
		}
		if setting.Secret && setting.Default != "" {
			return fmt.Errorf("setting %s is Secret, and so can have no Default", setting.Name)
		}
		names = append(names, setting.Name)
	}
	for _, setting := range h.Tunable {
		if !slices.Contains(names, setting.Name) {
			return fmt.Errorf("setting %s is Tunable but not listed in Settings", setting.Name)
		}
	}
	return nil
}

func (j *Job) validate() error {
	isTriggered := j.OnStartup > 0 || slices.ContainsFunc(j.Watches, func(w Watch) bool { return !w.passive })
	if j.Run == nil && (len(j.Webhooks) == 0 || isTriggered) {
		return errors.New("the job has no Run")
	}
	if min(j.OnStartup, j.BeforeHelm, j.AfterHelm, j.AfterDeleteHelm) < 0 {
		return errors.New("a binding's order is negative")
	}
	if j.Concurrency < 0 {
		return errors.New("the job's Concurrency is negative")
	}
	names := []string{resyncBinding}
	if !j.Blocking && j.Run != nil {
		names = append(names, retryBinding, reportBinding, valuesBinding)
	}
	if j.Tick != 0 {
		names = append(names, tickBinding)
	}
	if err := j.validateTick(); err != nil {
		return err
	}
	for _, binding := range j.bindings {
		names = append(names, binding.bindingName())
	}
	for _, watch := range j.Watches {
		if slices.Contains(names, watch.Name) {
			return fmt.Errorf("binding name %q is taken", watch.Name)
		}
		names = append(names, watch.Name)
		if err := watch.validate(); err != nil {
			return fmt.Errorf("binding %q: %w", watch.Name, err)
		}
	}
	for _, write := range j.Writes {
		if write.APIVersion == "" || write.Kind == "" || len(write.Verbs) == 0 {
			return errors.New("a permission needs APIVersion, Kind and Verbs")
		}
		if err := checkResource(write.Resource); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(j.Checks, func(c Check) bool { return c.Reason == "" || c.Passed == "" || c.Fix == "" }) {
		return errors.New("a check needs Reason, Passed and Fix")
	}
	if slices.ContainsFunc(j.DaemonSets, func(d DaemonSet) bool { return d.Namespace == "" || d.Name == "" }) {
		return errors.New("a DaemonSet needs Namespace and Name")
	}
	return slices.Concat(j.Values, j.PublicValues).validate()
}

func (h *Hook) settings() []Setting {
	resync := resyncSetting
	resync.Default = cmp.Or(h.Resync, resync.Default)
	return append(slices.Clip(h.Settings), operatorSetting, disableSetting, onlySetting, dryRunSetting, resync, retrySetting, recordSetting, recordLimitSetting, installationSetting)
}
