package memcluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// madeUpUID starts each uid that a Cluster gives. They are counted, so that a run gives the same result each time.
const madeUpUID = "00000000-0000-4000-8000-"

// HasMadeUpUID reports whether an object's uid is from a Cluster.
func HasMadeUpUID(o Object) bool { return strings.HasPrefix(string(o.GetUID()), madeUpUID) }

// identities are what a Cluster knows of uids.
type identities struct {
	count int
	// taken holds each uid that an object or an owner reference has had.
	taken map[types.UID]bool
	// lent holds, by uid, the metadata that an object was given although its file had none.
	lent map[types.UID][]string
	// stamped holds the objects whose creationTimestamp is from the Cluster.
	stamped map[incarnation]bool
	// dependents holds each object that has ever named an owner.
	dependents map[types.UID]map[Key]bool
}

// An incarnation has the key too, since hand-written objects may share a uid.
type incarnation struct {
	Key
	uid types.UID
}

func newIdentities() *identities {
	return &identities{
		taken: map[types.UID]bool{}, lent: map[types.UID][]string{}, stamped: map[incarnation]bool{}, dependents: map[types.UID]map[Key]bool{},
	}
}

func (i *identities) note(key Key, o Object) {
	if o == nil {
		return
	}
	if HasMadeUpUID(o) {
		i.taken[o.GetUID()] = true
	}
	for _, owner := range o.GetOwnerReferences() {
		i.taken[owner.UID] = true
		if i.dependents[owner.UID] == nil {
			i.dependents[owner.UID] = map[Key]bool{}
		}
		i.dependents[owner.UID][key] = true
	}
}

func (i *identities) next() types.UID {
	for {
		i.count++
		if uid := types.UID(fmt.Sprintf("%s%012d", madeUpUID, i.count)); !i.taken[uid] {
			return uid
		}
	}
}

// Identify gives the objects of the state a uid, a generation and a creationTimestamp if they lack them, as an API server would.
func (c *Cluster) Identify() {
	now := c.now() // one for all, or chance would decide whether a Pod is older than its Node
	for _, o := range c.Objects() {
		key := KeyOf(o)
		c.current[key] = c.identified(o, now)
		c.initial[key] = c.current[key]
	}
}

func (c *Cluster) identified(o Object, now metav1.Time) Object {
	var lent []string
	given := withOwnMetadata(o)
	if o.GetUID() == "" {
		given.SetUID(c.ids.next())
		lent = append(lent, "uid")
	}
	if o.GetGeneration() == 0 && c.countsGenerations(o) {
		given.SetGeneration(1)
		lent = append(lent, "generation")
	}
	if len(lent) > 0 {
		c.ids.lent[given.GetUID()] = lent
	}
	if o.GetCreationTimestamp().Time.IsZero() {
		c.stampCreation(given, now)
	}
	return given
}

func (c *Cluster) now() metav1.Time { return metav1.NewTime(cmp.Or(c.Clock, time.Now())) }

func (c *Cluster) stampCreation(o Object, now metav1.Time) {
	o.SetCreationTimestamp(now)
	c.ids.stamped[incarnation{KeyOf(o), o.GetUID()}] = true
}

// AsGiven leaves out the uid and generation that an object's file did not have, unless a child names that uid.
// It leaves out the Cluster's own creationTimestamp too, so that each run shows the same.
func (c *Cluster) AsGiven(o Object) Object {
	var lent []string
	if len(c.ids.dependents[o.GetUID()]) == 0 {
		lent = slices.Clip(c.ids.lent[o.GetUID()])
	}
	if c.ids.stamped[incarnation{KeyOf(o), o.GetUID()}] {
		lent = append(lent, "creationTimestamp")
	}
	if len(lent) == 0 {
		return o
	}
	o = withOwnMetadata(o)
	for _, field := range lent {
		unstructured.RemoveNestedField(o.Object, "metadata", field)
	}
	return o
}

// withOwnMetadata returns a copy whose metadata may be changed, and which shares all else.
func withOwnMetadata(o Object) Object {
	fields := maps.Clone(o.Object)
	metadata, _ := fields["metadata"].(map[string]any)
	fields["metadata"] = maps.Clone(metadata)
	return &unstructured.Unstructured{Object: fields}
}

// countsGenerations is true for custom kinds, and for the built-in ones whose controllers report observedGeneration.
func (c *Cluster) countsGenerations(o Object) bool {
	group := o.GroupVersionKind().Group
	if slices.Contains([]string{"apps", "batch", "policy"}, group) {
		return true
	}
	if group == "" {
		return false
	}
	kind, _ := find(c.kinds, o.GetAPIVersion(), o.GetKind())
	return !kind.builtIn
}

// countGeneration raises the generation of a write that changes more than metadata and a separate status.
func countGeneration(kind Kind, next, current Object) {
	content := func(o Object) map[string]any {
		fields := maps.Clone(o.Object)
		delete(fields, "metadata")
		if kind.separateStatus || kind.guessed {
			delete(fields, "status")
		}
		return fields
	}
	if generation := current.GetGeneration(); generation > 0 && !sameJSON(content(next), content(current)) {
		next.SetGeneration(generation + 1)
	}
}
