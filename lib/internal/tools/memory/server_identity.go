package memory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// identities are what a server knows of uids.
type identities struct {
	count int
	// taken holds each uid that an object or an owner reference has had.
	taken map[types.UID]bool
	// added holds, by uid, the metadata that an object was given although its file had none.
	added map[types.UID][]string
	// stamped holds the objects whose creationTimestamp is from the server.
	stamped map[instance]bool
	// dependents holds each object that has ever named an owner.
	dependents map[types.UID]map[kube.Key]bool
}

// An instance has the key too, since hand-written objects may share a uid.
type instance struct {
	kube.Key
	uid types.UID
}

func newIdentities() *identities {
	return &identities{
		taken: map[types.UID]bool{}, added: map[types.UID][]string{}, stamped: map[instance]bool{}, dependents: map[types.UID]map[kube.Key]bool{},
	}
}

func (i *identities) note(objects ...kube.Object) {
	for _, o := range objects {
		if o == nil {
			continue
		}
		if strings.HasPrefix(string(o.GetUID()), kube.MadeUpUID) {
			i.taken[o.GetUID()] = true
		}
		for _, owner := range o.GetOwnerReferences() {
			i.taken[owner.UID] = true
			if i.dependents[owner.UID] == nil {
				i.dependents[owner.UID] = map[kube.Key]bool{}
			}
			i.dependents[owner.UID][kube.KeyOf(o)] = true
		}
	}
}

func (i *identities) next() types.UID {
	for {
		i.count++
		if uid := types.UID(fmt.Sprintf("%s%012d", kube.MadeUpUID, i.count)); !i.taken[uid] {
			return uid
		}
	}
}

func (s *server) identified(o kube.Object, now metav1.Time) kube.Object {
	var added []string
	given := kube.Without(o)
	if o.GetUID() == "" {
		given.SetUID(s.ids.next())
		added = append(added, "uid")
	}
	if o.GetGeneration() == 0 && s.countsGenerations(o) {
		given.SetGeneration(1)
		added = append(added, "generation")
	}
	if len(added) > 0 {
		s.ids.added[given.GetUID()] = added
	}
	if o.GetCreationTimestamp().Time.IsZero() {
		s.stampCreation(given, now)
	}
	return given
}

func (s *server) now() metav1.Time { return metav1.NewTime(cmp.Or(s.clock, time.Now())) }

func (s *server) stampCreation(o kube.Object, now metav1.Time) {
	o.SetCreationTimestamp(now)
	s.ids.stamped[instance{kube.KeyOf(o), o.GetUID()}] = true
}

// asGiven leaves out the uid and generation that an object's file did not have, unless a child names that uid.
// It leaves out the server's own creationTimestamp too, so that each run shows the same.
func (s *server) asGiven(o kube.Object) kube.Object {
	var added []string
	if len(s.ids.dependents[o.GetUID()]) == 0 {
		added = slices.Clip(s.ids.added[o.GetUID()])
	}
	if s.ids.stamped[instance{kube.KeyOf(o), o.GetUID()}] {
		added = append(added, "creationTimestamp")
	}
	return kube.Without(o, added...)
}

// countsGenerations is true for custom kinds, and for the built-in ones whose controllers report observedGeneration.
func (s *server) countsGenerations(o kube.Object) bool {
	group := o.GroupVersionKind().Group
	if slices.Contains([]string{"apps", "batch", "policy"}, group) {
		return true
	}
	if group == "" {
		return false
	}
	return !s.state.Kinds.Assume(o.GetAPIVersion(), o.GetKind()).BuiltIn
}

// countGeneration raises the generation of a write that changes more than metadata and a separate status.
func countGeneration(kind kube.Kind, next, current kube.Object) {
	content := func(o kube.Object) map[string]any {
		fields := maps.Clone(o.Object)
		delete(fields, "metadata")
		if kind.HasStatus || kind.Guessed {
			delete(fields, "status")
		}
		return fields
	}
	if generation := current.GetGeneration(); generation > 0 && !sameJSON(content(next), content(current)) {
		next.SetGeneration(generation + 1)
	}
}
