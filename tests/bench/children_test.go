package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/tests/internal/programs"
)

// BenchmarkChildren runs the operator template on Websites that need no change.
func BenchmarkChildren(b *testing.B) {
	hook := programs.Build(b, "lib/internal/tools/scaffold/website")
	state := programs.WriteFile(b, b.TempDir()+"/state.yaml",
		`{apiVersion: my-hook.example.com/v1, kind: Website, metadata: {name: site-N, uid: uid-N}, spec: {image: nginx, replicas: 2}}`)
	settled := gjson.Parse(programs.Exec(b, nil, programs.Build(b, "cmd/hookctl"), "run", hook, "--state="+state, "-ojson").OK(b))
	kinds := map[string]string{"websites": "Website", "deployments": "Deployment", "services": "Service"}
	numbered := func(binding string, i int) *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		must(b, object.UnmarshalJSON([]byte(strings.ReplaceAll(settled.Get(`items.#(kind=="`+kinds[binding]+`")`).Raw, "-N", fmt.Sprint("-", i)))))
		return object
	}
	for _, websites := range []int{1, 100, 1000, 10000} {
		c := &contender{name: "my-hook", command: []string{hook}}
		var input float64
		c.context, input = writeContextOf(b, hook, websites, numbered)
		race(b, 11, []*contender{c}, func(*contender) string { return "[]" })
		fmt.Printf("\n%d Websites, a context of %.2f MB: %.1f ms and %.1f MB\n", websites, input, median(c.milliseconds), median(c.megabytes))
	}
}
