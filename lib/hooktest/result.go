package hooktest

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// A Result is where a Scenario ended.
type Result struct {
	Cluster
	result *simulate.Result
}

// Remote returns another cluster, which is empty if nothing has written to it.
func (r Result) Remote(name string) Cluster {
	if remote := r.result.Remotes[name]; remote != nil {
		return Cluster{remote}
	}
	return Cluster{memcluster.New(nil)}
}

// Seed is another name for Remote.
func (r Result) Seed(name string) Cluster { return r.Remote(name) }

// Values returns addon-operator's values.
func (r Result) Values() gjson.Result {
	_, final := r.result.Values()
	return parse(final)
}

// Metrics returns each series, written as name or name{label="value"}, with its last value.
func (r Result) Metrics() map[string]float64 { return r.result.Metrics() }

// Log returns what the hooks printed, each line as "level: text".
func (r Result) Log() string {
	var log strings.Builder
	for line := range r.result.Log.Lines(unmasked) {
		log.WriteString(line.Level + ": " + line.Text + "\n")
	}
	return log.String()
}

// A Cluster is the final objects of one cluster. Each is named as in "Node a" or "Secret default/b".
type Cluster struct{ cluster *memcluster.Cluster }

// Object returns an object, or a result that does not exist.
func (c Cluster) Object(name string) gjson.Result {
	for _, o := range c.cluster.Objects() {
		if memcluster.KeyOf(o).String() == name {
			return parse(o.Object)
		}
	}
	return gjson.Result{}
}

// Changed names the objects that were created, changed or deleted, in sorted order.
func (c Cluster) Changed() (names []string) {
	for _, change := range c.cluster.Changes() {
		names = append(names, change.Key.String())
	}
	return names
}

func parse(document map[string]any) gjson.Result {
	encoded, _ := json.Marshal(document) // it was decoded from JSON
	return gjson.ParseBytes(encoded)
}

func unmasked(text string) string { return text }
