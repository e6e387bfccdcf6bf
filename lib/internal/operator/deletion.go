package operator

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/hookset/hookset/lib/internal/operator/watch"
)

// A deletion holds what a run has seen of an object that it deletes.
type deletion struct {
	// uid is empty if no snapshot has the object.
	uid types.UID
	// guards are the object's Items in the bindings with a group. A change to one of them brings another run.
	guards []*watch.Item
}

func (b *batch) findDeletions(operations []operation) {
	b.deletions = map[objectKey]*deletion{}
	for _, op := range operations {
		if op.isDelete() {
			if op.resource, op.err = b.kinds.APIResource(op.ApiVersion, op.Kind); op.err == nil {
				b.deletions[op.key()] = &deletion{}
			}
		}
	}
	if len(b.deletions) == 0 {
		return
	}
	for _, items := range b.seen {
		for _, item := range items {
			d := b.deletions[objectKey{item.Resource(), item.NamespacedName}]
			if d == nil {
				continue
			}
			d.uid = item.UID
			if item.HasGroup() {
				d.guards = append(d.guards, item)
			}
		}
	}
}

func (d *deletion) isUnchanged() bool {
	return !slices.ContainsFunc(d.guards, func(seen *watch.Item) bool { return !seen.Matches(seen.Newest()) })
}

// noteOwnWrite keeps the run's own changes from making its delete lapse.
func (d *deletion) noteOwnWrite(method string, wasUnchanged bool) {
	switch {
	case method == http.MethodPost:
		*d = deletion{}
	case wasUnchanged:
		for i, seen := range d.guards {
			d.guards[i] = seen.Newest()
		}
		d.guards = slices.DeleteFunc(d.guards, func(item *watch.Item) bool { return item == nil })
	}
}

// delete answers NotFound if it lapses, since the object that the hook has meant is not there.
func (b *batch) delete(to target, options metav1.DeleteOptions) error {
	d := b.deletions[to.key()]
	if d == nil || d.uid == "" {
		return b.sendDelete(to, options)
	}
	options.Preconditions = &metav1.Preconditions{UID: &d.uid}
	current := slices.Clone(d.guards)
	return retry.OnError(retry.DefaultRetry, hasFailedPrecondition, func() error {
		if len(current) > 0 {
			options.Preconditions.ResourceVersion = &slices.MinFunc(current, watch.CompareVersions).Version
		}
		refusal := b.sendDelete(to, options)
		if !hasFailedPrecondition(refusal) {
			return refusal
		}
		isWanted := len(d.guards) > 0
		for i, seen := range d.guards {
			var err error
			if current[i], err = seen.Reread(b.ctx, b.server); err != nil {
				return err
			}
			isWanted = isWanted && seen.Matches(current[i]) && seen.UID == d.uid
		}
		if isWanted {
			return refusal
		}
		b.logger.Info("a delete has lapsed, since the object has changed after the snapshot", "resource", to.resource.Resource, "namespace", to.Namespace, "name", to.Name)
		return apierrors.NewNotFound(to.resource.GroupResource(), to.Name)
	})
}

func (b *batch) sendDelete(to target, options metav1.DeleteOptions) error {
	body, err := json.Marshal(options)
	if err == nil {
		_, err = b.send(http.MethodDelete, to, withBody("application/json", body))
	}
	return err
}

// hasFailedPrecondition is false for other conflicts, such as that of a Namespace which is being emptied.
func hasFailedPrecondition(err error) bool {
	return apierrors.IsConflict(err) && strings.Contains(strings.ToLower(err.Error()), "precondition")
}
