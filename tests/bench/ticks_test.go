package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// BenchmarkTicks is what a tick of one second costs under the stock operator, while no lease of the guide's operator is due.
func BenchmarkTicks(b *testing.B) {
	c, expire := testcluster.Start(b), programs.Build(b, "docs/example/expire")
	c.Apply(testoperator.Hookctl(b, "manifests", nil, expire, "--image=i", "--namespace="+testoperator.Name).OK(b))
	op := testoperator.Pod(b, c, testoperator.Deployment)
	op.AddUntapped(expire)
	op.Start()
	created := 0
	for _, leases := range []int{1, 100, 1000} {
		for ; created < leases; created++ {
			ref := hook.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "default", Name: fmt.Sprint("lease-", created)}
			c.Create(ref, `{metadata: {labels: {example.com/lease: ""}}, data: {expires: "2200-01-01T00:00:00Z"}}`)
		}
		op.AwaitMetric(`hookset_pending_operations{hook="expire"} 0`)
		time.Sleep(5 * time.Second)
		const span = 30 * time.Second
		before, requests := op.CPUTime(), len(c.Requests())
		time.Sleep(span)
		fmt.Printf("\n%d leases: %.1f%% of one core, the hook included, and %d requests in %s\n",
			leases, 100*(op.CPUTime()-before).Seconds()/span.Seconds(), len(c.Requests())-requests, span)
	}
}
