package hookctl

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/hookset/hookset/lib/internal/tools/engine"
)

// A view is how a simulation's result is printed. Only the result itself goes to stdout.
type view struct {
	format                      *choice
	seed                        string
	showSecrets, verbose, quiet bool
}

func (v view) show(result *engine.Result, failure error) error {
	var masker *engine.Masker
	if !v.showSecrets {
		masker = result.Masker()
	}
	progress.clear()
	v.printLogs(result.Logs, masker)
	if failure != nil {
		return errors.New(masker.Text(failure.Error()))
	}
	if v.format.value != "diff" {
		return v.printList(result, masker)
	}
	progress.show("comparing objects")
	diffs := result.Diffs(masker)
	progress.clear()
	out := bufio.NewWriter(os.Stdout)
	for _, diff := range diffs {
		_, _ = out.WriteString(colored(diff) + "\n") // Flush reports it
	}
	if err := out.Flush(); err != nil || v.quiet {
		return err
	}
	if len(diffs) == 0 {
		fmt.Fprintln(os.Stderr, "No changes.")
	} else {
		fmt.Fprintln(os.Stderr, count(len(diffs), "change")+".")
	}
	return nil
}

// printLogs gives a warning once, however many runs repeat it.
func (v view) printLogs(lines []engine.LogLine, masker *engine.Masker) {
	if !v.verbose {
		lines = engine.Warnings(lines)
	}
	for _, line := range lines {
		fmt.Fprintf(os.Stderr, "%s: %s: %s\n", line.Hook, line.Level, masker.Text(line.Text))
	}
}

func (v view) printList(result *engine.Result, masker *engine.Masker) error {
	cluster := result.Cluster
	if v.seed != "" {
		if cluster = result.Seeds[v.seed]; cluster == nil {
			return fmt.Errorf("no hook wrote to a seed %q, and none was given with --seed", v.seed)
		}
	}
	if masker != nil && slices.ContainsFunc(cluster.Objects(), engine.IsSecret) {
		fmt.Fprintln(os.Stderr, "Secret data is masked; --show-secrets prints it.")
	}
	items := masker.Objects(cluster)
	if v.format.value == "json" {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "    ")
		return encoder.Encode(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	}
	// Item by item, because the YAML encoder keeps a whole document in memory several times over.
	out := bufio.NewWriter(os.Stdout)
	_, _ = out.WriteString("apiVersion: v1\nkind: List\nitems:" + map[bool]string{true: " []"}[len(items) == 0] + "\n")
	for i := range items {
		_, _ = out.WriteString(engine.YAML(items[i : i+1]))
	}
	return out.Flush()
}
