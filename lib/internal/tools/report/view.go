// Package report prints what hooks have done: diffs, lists of objects, listings of outputs, and logs.
package report

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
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
	Format string
	// Remote, if set, is the cluster whose objects are listed.
	Remote string
	// Verbose prints the whole log. Quiet leaves out the notes after a diff.
	ShowSecrets, Verbose, Quiet bool
}

// Show takes what Simulation.Run returns. It gives a failure back, fit to print.
func (v View) Show(result *simulate.Result, failure error) error {
	m := v.masker(result)
	Progress.Clear()
	if v.Verbose {
		PrintLog(result.Log.Lines(m.Text))
	} else {
		PrintLog(result.Log.Warnings(m.Text))
	}
	if failure == nil && v.Format == AsDiff {
		return v.printDiffs(result, m)
	}
	for _, line := range verdicts(result.Outcome, m) {
		Note(line)
	}
	if failure != nil {
		return errors.New(m.Text(failure.Error()))
	}
	return v.printList(result, m)
}

// ShowEvent prints one thing that has happened in a cluster that stays up: its log, its changes and its failure.
func (v View) ShowEvent(title string, result *simulate.Result, failure error) error {
	m := v.masker(result)
	Progress.Clear()
	if err := Print("# " + time.Now().Format(time.TimeOnly) + " " + m.Text(title) + "\n"); err != nil {
		return err
	}
	PrintLog(result.Log.Lines(m.Text))
	if failure != nil {
		Note("error: " + m.Text(failure.Error()))
	}
	return v.printDiffs(result, m)
}

func (v View) masker(result *simulate.Result) *mask.Masker {
	if v.ShowSecrets {
		return nil
	}
	return result.Masker()
}

// PrintLog writes to stderr.
func PrintLog(lines iter.Seq[program.LogLine]) {
	out := bufio.NewWriter(os.Stderr)
	for line := range lines {
		_, _ = out.WriteString(line.Hook + ": " + line.Level + ": " + line.Text + "\n")
	}
	_ = out.Flush() // there is nowhere to report it
}

func (v View) printDiffs(result *simulate.Result, m *mask.Masker) error {
	Progress.Show("comparing objects")
	byStage := make([][]string, len(result.Stages))
	for i, stage := range result.Stages {
		byStage[i] = diffs(stage.Outcome, m)
	}
	Progress.Clear()
	out := bufio.NewWriter(os.Stdout)
	for i, stage := range result.Stages {
		if len(result.Stages) > 1 {
			_, _ = fmt.Fprintf(out, "# %s: %s\n\n", stage.Title, tally(byStage[i], stage.Outcome)) // Flush reports it
		}
		if lines := verdicts(stage.Outcome, m); len(lines) > 0 {
			_, _ = out.WriteString("# " + strings.Join(lines, "\n# ") + "\n\n")
		}
		for _, diff := range slices.Concat(byStage[i], conversionDiffs(stage.Outcome, m)) {
			_, _ = out.WriteString(Colored(diff) + "\n")
		}
	}
	all := slices.Concat(byStage...)
	if err := out.Flush(); err != nil || v.Quiet {
		return err
	}
	if m != nil && slices.ContainsFunc(all, func(diff string) bool { return strings.Contains(diff, mask.Stars) }) {
		fmt.Fprintln(os.Stderr, maskNotice)
	}
	if len(all)+countDenials(result.Outcome) == 0 {
		fmt.Fprintln(os.Stderr, "No changes.")
	} else {
		fmt.Fprintln(os.Stderr, tally(all, result.Outcome)+".")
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
	cluster := result.Cluster
	if v.Remote != "" {
		cluster = result.Remotes[v.Remote]
	}
	if cluster == nil {
		return fmt.Errorf("no hook wrote to a remote %q, and none was given with --remote", v.Remote)
	}
	if slices.ContainsFunc(cluster.Objects(), func(o memcluster.Object) bool { return m.ForObject(o).Guards() }) {
		fmt.Fprintln(os.Stderr, maskNotice)
	}
	items := printableObjects(cluster, m)
	if v.Format == AsJSON {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "    ")
		return encoder.Encode(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	}
	if len(items) == 0 {
		return Print("apiVersion: v1\nkind: List\nitems: []\n")
	}
	// Item by item, because the YAML encoder keeps a whole document in memory several times over.
	out := bufio.NewWriter(os.Stdout)
	_, _ = out.WriteString("apiVersion: v1\nkind: List\nitems:\n")
	for i := range items {
		_, _ = out.WriteString(YAML(items[i : i+1]))
	}
	return out.Flush()
}

func printableObjects(cluster *memcluster.Cluster, m *mask.Masker) []any {
	initial := map[memcluster.Object]map[string]any{}
	for _, change := range cluster.Changes() {
		initial[change.After] = content(change.Before)
	}
	printable := []any{}
	for _, o := range cluster.Objects() {
		before, changed := initial[o]
		if !changed {
			before = o.Object
		}
		printable = append(printable, m.Hide(mask.View{Value: cluster.AsGiven(o).Object, Other: before, Policies: m.ForObject(o), TrustUnchanged: true}))
	}
	return printable
}
