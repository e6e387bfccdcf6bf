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
//
// What the calls of a [Reconcile] report under one name and the same labels is added up.
func (out *Output) Gauge(name string, value float64, labels map[string]string) {
	out.checkOpen()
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
		dst = append(strconv.AppendFloat(dst, g.value, 'g', -1, 64), `,"labels":`...)
		dst = append(appendLabels(dst, g.labels), "}\n"...)
	}
	return dst
}

func appendLabels(dst []byte, labels map[string]string) []byte {
	dst = append(dst, '{')
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		dst = gjson.AppendJSONString(appendKey(dst, key), labels[key])
	}
	return append(dst, '}')
}
