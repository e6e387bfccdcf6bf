package hook

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// version is stamped by the linker in builds that have no module version, such as the image's.
var version string

// Version is the version of the running program: its stamp, or else its module's version.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version, "(devel)")
	}
	return cmp.Or(version, "(devel)")
}

func describe(h *Hook, job *Job, settings Settings) protocol.Description {
	d := protocol.Description{
		Name: h.Name, Summary: h.Summary, Version: Version(), Mode: modeOf(job, settings), Off: job.Off, Blocking: job.Blocking, OneReplica: job.OneReplica,
		Values: job.Values.keys(), PublicValues: job.PublicValues.narrowedKeys(), Tolerates: job.Tolerates, DaemonSets: job.DaemonSets, Checks: job.Checks,
	}
	if job.Run != nil {
		d.Queue = job.Queue
		d.Resync = settings.Get(resyncSetting)
	}
	if job.Run != nil && !job.Blocking {
		d.ReportBinding = reportBinding
	}
	if job.needsStart {
		d.StartedBinding = startedBinding
	}
	for _, setting := range h.settings() {
		d.Settings = append(d.Settings, protocol.Setting(setting))
	}
	for _, setting := range h.Tunable {
		d.Tunable = append(d.Tunable, setting.Name)
	}
	for _, write := range job.Writes {
		d.Writes = append(d.Writes, protocol.Permission(write))
	}
	for _, watch := range job.Watches {
		d.Watches = append(d.Watches, watch.describe("list", "watch"))
	}
	for _, binding := range job.bindings {
		d.Webhooks = append(d.Webhooks, binding.describe()...)
	}
	return d
}

func modeOf(job *Job, settings Settings) string {
	switch {
	case job.Off != "":
		return protocol.ModeOff
	case settings.disabled || settings.onlyConverts:
		return protocol.ModeDisabled
	case settings.dryRun:
		return protocol.ModeDryRun
	}
	return protocol.ModeOn
}

func (w Watch) describe(verbs ...string) protocol.Watched {
	policy := w.policy()
	return protocol.Watched{
		Binding: w.Name, Permission: protocol.Permission(w.Permit(verbs...)), Fields: w.Fields.keys(), ChildFields: w.childFields.keys(),
		CRD: w.CRD, CRDLabels: w.CRDLabels, Sensitive: append(policy.Encoded, policy.Sensitive...), Public: w.Public.narrowedKeys(), Installed: w.installed,
	}
}

// writeNotes tells a tool, or hookset-operator, what the stock operator's files do not.
func (p *process) writeNotes(a *attempt, failure error) error {
	path := p.getenv(protocol.NotesPath)
	if path == "" || a.isIdle || a.hasWorker || a.in.context == nil {
		return nil
	}
	notes := protocol.Notes{Problems: a.out.problems, IsPartial: a.out.unconfirmed > 0 || a.out.isUnfinished || a.defersOperations()}
	if a.out.isUnfinished && failure == nil {
		notes.ContinueWith = retryBinding
	}
	if a.in.sandbox == "" {
		return writeFile(path, []byte(encode(notes)))
	}
	notes.RunAt = a.out.runAt
	notes.Panics = a.out.panics
	if failure == nil {
		notes.Withheld = a.withheld()
	}
	notes.HasUpdates = notes.Withheld == nil && slices.ContainsFunc(a.out.operations, func(op operation) bool { return op.changes != nil })
	if r := a.in.replay; r != nil && r.IsByHook {
		for _, snapshot := range a.seenSnapshots() {
			notes.Lacking = append(notes.Lacking, r.lacking(snapshot)...)
		}
	}
	return writeFile(path, []byte(encode(notes)))
}

func usage(h *Hook) string {
	return fmt.Sprintf(`Usage:
  %[1]s --config     print the bindings, as the operator asks at its start
  %[1]s              run once on the file in $BINDING_CONTEXT_PATH
  %[1]s --describe   print settings, watches and writes as JSON
  %[1]s --version
  %[1]s --help
`, h.Name)
}

func help(h *Hook) string {
	var text strings.Builder
	fmt.Fprintf(&text, `%s

%s
By hand, this prints the operations and applies none of them:
  BINDING_CONTEXT_PATH=context.json %s

Settings (environment variables):
`, h.Summary, usage(h), h.Name)
	for _, setting := range h.settings() {
		fmt.Fprintf(&text, "  %s (default: %s)\n      %s\n", setting.Name, cmp.Or(setting.Default, "none"), setting.Help)
	}
	return text.String()
}
