package hooktest

import (
	"encoding/json"
	"maps"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// A Result is where a Scenario ended.
type Result struct {
	Cluster
	outcome *simulate.Outcome
	result  *simulate.Result
}

// After returns the result of one step: the objects, values and metrics as they were when the hooks had
// settled after it, and only the changes, operations and log of the hooks in that step.
// Steps count from 1, and 0 is the start-up. After panics for a step that was not reached.
func (r Result) After(step int) Result {
	outcome := &r.result.Stages[step].Outcome
	return Result{Cluster: Cluster{&outcome.Cluster}, outcome: outcome, result: r.result}
}

// An Operation is a write that a hook has asked the operator for. It may have changed nothing.
type Operation struct {
	Hook string
	// Type is the operator's name for it, such as "JQPatch" for hook.Output.Update.
	Type string
	// Object is named as in "Node a".
	Object string
	// JSON is the whole operation as the hook has written it.
	JSON gjson.Result
}

// String gives the type and the object, as in "JQPatch Node a".
func (o Operation) String() string { return o.Type + " " + o.Object }

// Operations returns what the hooks have asked for, in order. A call of kubectl is no operation.
func (r Result) Operations() (operations []Operation) {
	for _, requested := range r.outcome.Operations {
		whole := gjson.ParseBytes(requested.JSON)
		operations = append(operations, Operation{
			Hook: requested.Hook, Type: whole.Get("operation").Str, Object: requested.Target.String(), JSON: whole,
		})
	}
	return operations
}

// Remote returns another cluster, which is empty if nothing has written to it.
func (r Result) Remote(name string) Cluster { return Cluster{new(r.outcome.Remotes[name])} }

// Values returns addon-operator's values.
func (r Result) Values() gjson.Result { return parse(r.outcome.Values) }

// Metrics returns each series, written as name or name{label="value"}, with its last value.
func (r Result) Metrics() map[string]float64 { return maps.Clone(r.outcome.Metrics) }

// RunAt returns the earliest time that the hooks' last runs have given to hook.Output.RunAt, in UTC, or the zero time.
func (r Result) RunAt() time.Time { return r.outcome.RunAt }

// Waiting returns the reasons that the hooks' last runs have given to hook.Output.Waiting, by objects such as "Node a".
func (r Result) Waiting() map[string]string {
	reasons := map[string]string{}
	for _, p := range r.outcome.Problems {
		if p.State == protocol.Waiting {
			reasons[p.Object] = p.Reason
		}
	}
	return reasons
}

// Log returns what the hooks printed, each line as "level: text".
func (r Result) Log() string {
	var log strings.Builder
	for line := range r.outcome.Log.Lines(unmasked) {
		log.WriteString(line.Level + ": " + line.Text + "\n")
	}
	return log.String()
}

// A Cluster is the final objects of one cluster. Each is named as in "Node a" or "Secret default/b".
type Cluster struct{ cluster *simulate.Cluster }

// Object returns an object, or a result that does not exist. An object that the scenario gives without
// a uid shows the one that hooks have seen only if it has had children.
func (c Cluster) Object(name string) gjson.Result {
	if o := c.cluster.Objects.Named(name); o != nil {
		return parse(c.cluster.AsGiven(o).Object)
	}
	return gjson.Result{}
}

// Changed names the objects that were created, changed or deleted, in sorted order.
// For a whole Scenario that compares its start with its end, and so includes what steps have done.
func (c Cluster) Changed() (names []string) {
	for _, change := range c.cluster.Changes {
		names = append(names, change.Key.String())
	}
	return names
}

func parse(document map[string]any) gjson.Result {
	encoded, _ := json.Marshal(document) // it was decoded from JSON
	return gjson.ParseBytes(encoded)
}

func unmasked(text string) string { return text }
