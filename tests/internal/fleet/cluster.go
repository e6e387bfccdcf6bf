package fleet

import (
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookset/hookset/tests/internal/testcluster"
)

// Hooks are the two that act on a fleet.
var Hooks = []string{"remove-csi-taints", "set-provider-id"}

// Join creates Node i, fresh, and then its CSINode.
func Join(ctx context.Context, c *testcluster.Cluster, i int) error {
	node := Node(i, true)
	node.SetUID("")
	node, err := c.Resource(testcluster.Node("")).Create(ctx, node, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	csiNode := CSINode(i, string(node.GetUID()))
	csiNode.SetUID("")
	_, err = c.Resource(testcluster.CSINode("")).Create(ctx, csiNode, metav1.CreateOptions{})
	return err
}

// Each calls f for 0 to count-1, several at a time.
func Each(count int, f func(i int) error) error {
	var all errgroup.Group
	all.SetLimit(8)
	for i := range count {
		all.Go(func() error { return f(i) })
	}
	return all.Wait()
}

// TaintKeys returns the keys of a Node's taints.
func TaintKeys(node gjson.Result) (keys []string) {
	for _, key := range node.Get("spec.taints.#.key").Array() {
		keys = append(keys, key.Str)
	}
	return keys
}

// Settled reports whether both hooks have done their work on a Node.
func Settled(node gjson.Result) bool {
	return strings.HasPrefix(node.Get("spec.providerID").Str, "static://") && !slices.Contains(TaintKeys(node), CSITaint)
}
