package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// These are the formats of a View.
const (
	AsDiff = "diff"
	AsJSON = "json"
	AsYAML = "yaml"
)

const maskNotice = "Credentials are masked; --show-secrets prints them."

// A View is how a simulation's result is printed. Only the result itself goes to stdout.
type View struct {
	*Printer
	Format string
	// Remote, if set, is the cluster whose objects are listed.
	Remote string
	// Verbose prints the whole log. Quiet leaves out the notes after a diff.
	ShowSecrets, Verbose, Quiet bool
}

// Show takes what Simulation.Run returns. It gives a failure back, fit to print.
func (v View) Show(result *simulate.Result, failure error) error {
	m := v.masker(result)
	if v.Verbose {
		v.Log(result.Log.Lines(m.Text))
		v.Log(problemLines(result.Problems, m))
	} else {
		v.Log(result.Log.Warnings(m.Text))
	}
	if failure == nil && v.Format == AsDiff {
		return v.printDiffs(result, m)
	}
	for _, line := range verdicts(result.Outcome, m) {
		v.Note(line)
	}
	if failure != nil {
		return errors.New(m.Text(failure.Error()))
	}
	return v.printList(result, m)
}

func problemLines(problems []protocol.Problem, m *mask.Masker) iter.Seq[program.LogLine] {
	var lines []program.LogLine
	for _, p := range problems {
		lines = append(lines, program.LogLine{Hook: p.Object, Level: cmp.Or(p.State, protocol.Skipped), Text: m.Text(cmp.Or(p.Message, p.Reason, "its write does not hold"))})
	}
	return slices.Values(lines)
}

// ShowEvent prints one thing that has happened in a cluster that stays up: its log, its changes and its failure.
func (v View) ShowEvent(title string, result *simulate.Result, failure error) error {
	m := v.masker(result)
	if err := v.Print("# " + time.Now().Format(time.TimeOnly) + " " + m.Text(title) + "\n"); err != nil {
		return err
	}
	v.Log(result.Log.Lines(m.Text))
	if failure != nil {
		v.Note("error: " + m.Text(failure.Error()))
	}
	return v.printDiffs(result, m)
}

func (v View) masker(result *simulate.Result) *mask.Masker {
	if v.ShowSecrets {
		return nil
	}
	return result.Masker()
}

func (v View) printDiffs(result *simulate.Result, m *mask.Masker) error {
	v.Progress("comparing objects")
	byStage := make([][]string, len(result.Stages))
	for i, stage := range result.Stages {
		byStage[i] = diffs(stage.Outcome, m)
	}
	v.ClearProgress()
	out := bufio.NewWriter(v.stdout)
	for i, stage := range result.Stages {
		if len(result.Stages) > 1 {
			_, _ = fmt.Fprintf(out, "# %s: %s\n\n", stage.Title, tally(byStage[i], stage.Outcome)) // Flush reports it
		}
		if lines := verdicts(stage.Outcome, m); len(lines) > 0 {
			_, _ = out.WriteString("# " + strings.Join(lines, "\n# ") + "\n\n")
		}
		for _, diff := range slices.Concat(byStage[i], conversionDiffs(stage.Outcome, m)) {
			_, _ = out.WriteString(v.colored(diff) + "\n")
		}
	}
	all := slices.Concat(byStage...)
	if err := out.Flush(); err != nil || v.Quiet {
		return err
	}
	if m != nil && slices.ContainsFunc(all, func(diff string) bool { return strings.Contains(diff, mask.Stars) }) {
		v.Note(maskNotice)
	}
	if len(all)+countDenials(result.Outcome) == 0 {
		v.Note("No changes.")
	} else {
		v.Note(tally(all, result.Outcome) + ".")
	}
	return nil
}

func tally(diffs []string, outcome simulate.Outcome) string {
	if denials := countDenials(outcome); denials > 0 {
		return Count(len(diffs), "change") + ", " + Count(denials, "denial")
	}
	return Count(len(diffs), "change")
}

func (v View) printList(result *simulate.Result, m *mask.Masker) error {
	cluster, exists := result.Cluster, true
	if v.Remote != "" {
		cluster, exists = result.Remotes[v.Remote]
	}
	if !exists {
		return fmt.Errorf("no hook wrote to a remote %q, and none was given with --remote", v.Remote)
	}
	if slices.ContainsFunc(cluster.Objects.Sorted(), func(o kube.Object) bool { return m.ForObject(o).Guards() }) {
		v.Note(maskNotice)
	}
	items := printableObjects(cluster, m)
	if v.Format == AsJSON {
		encoder := json.NewEncoder(v.stdout)
		encoder.SetIndent("", "    ")
		return encoder.Encode(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	}
	if len(items) == 0 {
		return v.Print("apiVersion: v1\nkind: List\nitems: []\n")
	}
	// Item by item, because the YAML encoder keeps a whole document in memory several times over.
	out := bufio.NewWriter(v.stdout)
	_, _ = out.WriteString("apiVersion: v1\nkind: List\nitems:\n")
	for i := range items {
		_, _ = out.WriteString(kube.YAML(items[i : i+1]))
	}
	return out.Flush()
}

func printableObjects(cluster simulate.Cluster, m *mask.Masker) []any {
	initial := map[kube.Key]map[string]any{}
	for _, change := range cluster.Changes {
		initial[change.Key] = content(change.Before)
	}
	printable := []any{}
	for _, o := range cluster.Objects.Sorted() {
		before, changed := initial[kube.KeyOf(o)]
		if !changed {
			before = o.Object
		}
		printable = append(printable, m.Hide(mask.View{Value: cluster.AsGiven(o).Object, Other: before, Policies: m.ForObject(o), TrustUnchanged: true}))
	}
	return printable
}
