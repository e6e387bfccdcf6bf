package report

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/itchyny/gojq"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/recording"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// listing writes a run's outputs for people to read.
func listing(o recording.Outputs, m *mask.Masker) string {
	text := listResponse(o.Response, m) + listWrites(o.Writes, m)
	if o.Withheld != nil {
		text += "Withheld (" + o.Withheld.Reason + "):\n" + indent(listWrites(o.Withheld.Writes, m))
	}
	if !o.RunAt.IsZero() {
		text += "Next run at: " + o.RunAt.Format(time.RFC3339) + "\n"
	}
	var metrics strings.Builder
	for _, raw := range o.Metrics {
		metric := gjson.ParseBytes(raw)
		if metric.Get("action").Str == "expire" {
			continue
		}
		labels := map[string]string{}
		for key, value := range metric.Get("labels").Map() {
			labels[key] = m.Text(value.String())
		}
		metrics.WriteString(program.Series(metric.Get("name").Str, labels) + " " + metric.Get("[value,set,add].0").Raw + "\n")
	}
	return text + section("Metrics", metrics.String())
}

func listWrites(w recording.Writes, m *mask.Masker) string {
	var operations, steps strings.Builder
	for _, raw := range w.Operations {
		entry := program.DecodeEntry(raw)
		operations.WriteString(entry.Target() + "\n" + indent(operationDetails(m.Operation(entry))))
	}
	for _, raw := range w.ValuesPatch {
		entry := program.DecodeEntry(raw)
		steps.WriteString(entry.Target() + "\n")
		if entry["op"] == "add" {
			steps.WriteString(indent(kube.YAML(m.ValuesStep(entry)["value"])))
		}
	}
	return listPatch(w.Patch, m) + section("Operations", operations.String()) + section("Values patch", steps.String())
}

// listResponse is empty for a run that is no webhook's.
func listResponse(r *recording.Response, m *mask.Masker) string {
	if r == nil {
		return ""
	}
	if r.Allowed == nil {
		var objects []string
		for _, object := range r.ConvertedObjects {
			objects = append(objects, kube.YAML(m.Object(kube.DecodeObject(object).Object)))
		}
		return section("Converted objects", strings.Join(objects, "---\n"))
	}
	text := "Response: allowed\n"
	if !*r.Allowed {
		text = "Response: denied: " + m.Text(r.Message) + "\n"
	}
	for _, warning := range r.Warnings {
		text += indent("warning: " + m.Text(warning))
	}
	return text
}

func listPatch(patch []json.RawMessage, m *mask.Masker) string {
	if len(patch) == 0 {
		return ""
	}
	var steps strings.Builder
	for _, raw := range patch {
		entry := m.PatchStep(kube.DecodeObject(raw).Object)
		steps.WriteString(entry.Target() + "\n")
		if value, has := entry["value"]; has {
			steps.WriteString(indent(kube.YAML(value)))
		}
	}
	return section("Patch", steps.String())
}

func section(title, body string) string {
	if body == "" {
		return title + ": none\n"
	}
	return title + ":\n" + indent(body)
}

func indent(body string) string {
	var text strings.Builder
	for line := range strings.Lines(body) {
		text.WriteString("  " + strings.TrimSuffix(line, "\n") + "\n")
	}
	return text.String()
}

func operationDetails(entry program.Entry) string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(entry)) {
		body, isText := entry[key].(string)
		switch {
		case slices.Contains([]string{"operation", "apiVersion", "kind", "namespace", "name"}, key):
		case key == "object":
			text.WriteString(kube.YAML(entry.Subject().Object))
		case body == mask.Stars:
			text.WriteString(key + ": " + body + "\n")
		case key == "jqFilter" && isText:
			text.WriteString(layOut(body) + "\n")
		default:
			text.WriteString(kube.YAML(map[string]any{key: entry[key]}))
		}
	}
	return text.String()
}

// layOut gives each condition of a filter's first if a line of its own.
func layOut(filter string) string {
	query, err := gojq.Parse(filter)
	if err != nil {
		return filter
	}
	rest := ""
	if query.Op == gojq.OpPipe && len(query.FuncDefs) == 0 {
		query, rest = query.Left, "\n| "+query.Right.String()
	}
	if query.Term == nil || query.Term.If == nil || len(query.Term.SuffixList)+len(query.FuncDefs) > 0 {
		return filter
	}
	guard := query.Term.If.Cond
	branches := strings.TrimPrefix(query.String(), "if "+guard.String()+" ")
	conditions := ""
	for ; guard.Op == gojq.OpAnd; guard = guard.Left {
		conditions = "\nand " + guard.Right.String() + conditions
	}
	return "if " + guard.String() + conditions + "\n" + branches + rest
}
