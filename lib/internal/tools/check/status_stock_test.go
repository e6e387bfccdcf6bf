package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

// The end-to-end tests read whole logs of the real operator. These are the parts that a rotation leaves.
func TestRotatedLogOfTheStockOperator(t *testing.T) {
	run := func(binding, end string) string {
		fields := `"hook":"hookset/a","queue":"q","event":"schedule","binding":"` + binding + `"`
		return `{"msg":"Execute hook",` + fields + "}\n{" + end + "," + fields + "}\n"
	}
	const succeeded = `"msg":"Hook executed successfully"`
	refused := func(entry string) string {
		return run("retry", `"msg":"Hook failed, but allowed to fail","error":"1 error occurred:\n\t* `+entry+`\n\n"`)
	}
	for name, test := range map[string]struct{ log, want string }{
		"stuck before the others": {
			`{"msg":"Enable Kubernetes binding for hook failed. Will retry after delay.","hook":"hookset/a","error":"no such kind"}`,
			"b: the stock operator starts one hook after another, and is stuck at hookset/a []; a: no such kind []",
		},
		"a report and a tick end no refusal": {
			refused("Filter object apps/v1/Deployment/n/d: denied") + run("report", succeeded) + run("tick", succeeded), "a:  [Deployment n/d: denied]",
		},
		"another binding does": {refused("Filter object v1/Node//n: denied") + run("resync", succeeded), "a:  []"},
		"a Secret":             {refused("Create object v1/Secret/n/s: planted"), "a:  [Secret n/s: the cause is only in the operator's log, since it can quote the Secret]"},
	} {
		t.Run(name, func(t *testing.T) {
			log := stockLog{only: "a,b", hooks: map[string]*loggedHook{}}
			for line := range strings.Lines(test.log) {
				log.add(gjson.Parse(line))
			}
			var hooks []string
			for _, h := range log.describe("") {
				var problems []string
				for _, p := range h.Problems {
					problems = append(problems, p.Object+": "+p.Message)
				}
				hooks = append(hooks, fmt.Sprint(h.Name, ": ", h.NotStarted, " ", problems))
			}
			tooltest.Equal(t, strings.Join(hooks, "; "), test.want)
		})
	}
}
