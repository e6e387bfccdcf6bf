package hook

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

type gauge struct {
	name   string
	value  float64
	labels map[string]string
}

// Gauge reports a metric, which the operator serves with a "hook" label added. A gauge that a run
// does not report disappears. There are no counters, because the operator resets them at every run.
func (out *Output) Gauge(name string, value float64, labels map[string]string) {
	for _, identifier := range append(slices.Collect(maps.Keys(labels)), name) {
		if !isMetricName(identifier) {
			abort("metric or label name %q must be letters, digits and underscores, and start with a letter", identifier)
		}
	}
	if math.IsNaN(value) || math.IsInf(value, 0) {
		abort("metric %s is not a finite number", name)
	}
	out.gauges = append(out.gauges, gauge{name, value, maps.Clone(labels)})
}

func isMetricName(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return name != "" && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"_0123456789") == ""
}

// encodeGauges starts with an expire: a group with no gauges left would otherwise keep its old ones.
func encodeGauges(group string, gauges []gauge) []byte {
	start := `{"group":` + encode(group)
	dst := []byte(start + `,"action":"expire"}` + "\n")
	for _, g := range gauges {
		dst = append(dst, start+`,"action":"set","name":"`+g.name+`","value":`...)
		dst = append(strconv.AppendFloat(dst, g.value, 'g', -1, 64), `,"labels":{`...)
		for _, key := range slices.Sorted(maps.Keys(g.labels)) {
			dst = gjson.AppendJSONString(appendKey(dst, key), g.labels[key])
		}
		dst = append(dst, "}}\n"...)
	}
	return dst
}
