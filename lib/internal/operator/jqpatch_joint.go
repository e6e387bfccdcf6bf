package operator

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flant/shell-operator/pkg/hook/types"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// A run's first patches wait for the other hooks that are deciding about their kind, for about as long as joining could save.
	leastRunWait, runWaitPerPatch, maxRunWait = 25 * time.Millisecond, time.Millisecond, time.Second
	// maxJointWait is how long one hook's change, which a webhook may be holding, can delay another's.
	maxJointWait = time.Second
)

// errNotJoined ends a jointWrite that has not been made, and never will be.
var errNotJoined = apierrors.NewConflict(schema.GroupResource{}, "", errors.New("the patches go alone"))

// duePatches are the JQPatches that wait only for a free worker of their own run. Those of one target can go as one request.
type duePatches struct {
	mutex    sync.Mutex
	byTarget map[target][]*operation
	// precedence is higher for a hook whose guard has failed after another's change, and held before it.
	precedence map[string]int
}

// A jointWrite is one update with the patches of several runs. It names the version of base, so the server
// takes at most one of it and any other update that is made from base.
type jointWrite struct {
	// base and patches are set when planned is closed.
	planned chan struct{}
	base    string
	patches []*operation
	// err is set when ended is closed.
	ended  chan struct{}
	err    error
	ending sync.Once
}

// end has no effect the second time.
func (j *jointWrite) end(err error) {
	j.ending.Do(func() {
		j.err = err
		close(j.ended)
	})
}

func (d *duePatches) add(patches []*operation) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if len(d.byTarget) == 0 {
		d.byTarget = map[target][]*operation{} // an emptied map keeps its size
	}
	for _, op := range patches {
		d.byTarget[op.target()] = append(d.byTarget[op.target()], op)
	}
}

// claim returns the patches that the caller must plan a new jointWrite for. The jointWrite is nil if op is the only one that is due.
func (d *duePatches) claim(op *operation) (_ *jointWrite, patches []*operation) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if joint := op.joint; joint != nil {
		op.joint = nil // it holds a whole object
		return joint, nil
	}
	patches = append(slices.DeleteFunc(d.byTarget[op.target()], func(other *operation) bool { return other == op }), op)
	delete(d.byTarget, op.target())
	if len(patches) == 1 {
		return nil, nil
	}
	joint := &jointWrite{planned: make(chan struct{}), ended: make(chan struct{})}
	for _, patch := range patches {
		patch.joint = joint
	}
	op.joint = nil
	slices.SortStableFunc(patches, func(a, b *operation) int { return cmp.Compare(d.precedence[b.batch.hook], d.precedence[a.batch.hook]) })
	return joint, patches
}

func (d *duePatches) putFirst(hook, before string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.precedence == nil {
		d.precedence = map[string]int{}
	}
	d.precedence[hook] = d.precedence[before] + 1
}

// awaitOtherHooks gives the runs of other queues a moment to make their patches due too.
func (o *term) awaitOtherHooks(own *taskQueue, due []*operation) {
	own.deciding.Store(nil)
	if len(due) == 0 {
		return
	}
	watchesKind := func(binding types.OnKubernetesEventConfig) bool {
		return strings.EqualFold(binding.Monitor.Kind, due[0].resource.Kind) || strings.EqualFold(binding.Monitor.Kind, due[0].resource.Name)
	}
	deadline := time.Now().Add(min(leastRunWait+time.Duration(len(due))*runWaitPerPatch, maxRunWait))
	for _, q := range o.queues.byName {
		for h := q.deciding.Load(); h != nil && slices.ContainsFunc(h.Config.OnKubernetesEvents, watchesKind) && time.Now().Before(deadline); h = q.deciding.Load() {
			time.Sleep(runWaitPerPatch / 4)
		}
	}
}

// patchJointly reports false if the patch has yet to be applied.
func (b *batch) patchJointly(op *operation) (isSettled bool, _ error) {
	if b.deletions[op.key()] != nil {
		return false, nil // the delete must tell this run's changes from those of others
	}
	joint, patches := b.due.claim(op)
	if joint == nil {
		return false, nil
	}
	if patches != nil {
		go b.sendJoint(joint, op.target(), patches)
	}
	<-joint.planned
	hasEnded := awaitWithin(joint.ended, maxJointWait)
	switch {
	case !slices.Contains(joint.patches, op) || hasEnded && isRefusal(joint.err):
		return false, nil
	case hasEnded && joint.err == nil:
		return true, nil
	}
	// The request hangs or has failed, perhaps through another hook's change, and may have been made all the same.
	var err error = errNotJoined
	if alone := op.changeOfCopy(joint.base); alone != "" {
		if err = op.update(joint.base, alone); err == nil {
			joint.end(errNotJoined)
			return true, nil
		}
	}
	<-joint.ended
	switch {
	case joint.err == nil:
		return true, nil
	case !apierrors.IsConflict(err):
		return true, err
	}
	return !isRefusal(joint.err), joint.err
}

func (b *batch) sendJoint(joint *jointWrite, to target, patches []*operation) {
	var err error = errNotJoined
	defer func() { joint.end(err) }()
	defer recoverInto(&err, b.logger)
	steps := b.plan(joint, to, patches)
	if len(joint.patches) < 2 {
		return
	}
	// What the server makes of the write counts as a part of the last patch.
	last := len(steps) - 1
	if steps[last], err = b.update(to, joint.base, steps[last]); err == nil {
		for i, op := range joint.patches {
			op.noteUpdate(to, steps[i], steps[i+1])
		}
	}
}

// plan returns the object before all patches, and after each that changes it. A guard may compare a field that another patch changes, so the order matters.
func (b *batch) plan(joint *jointWrite, to target, patches []*operation) (steps []string) {
	defer close(joint.planned)
	joint.base = b.cached(to)
	steps = []string{joint.base}
	for _, op := range patches {
		if next := op.changeOfCopy(steps[len(steps)-1]); next != "" {
			steps = append(steps, next)
			joint.patches = append(joint.patches, op)
			continue
		}
		if len(joint.patches) == 0 {
			continue
		}
		reordered, reorderedSteps := append([]*operation{op}, joint.patches...), []string{joint.base}
		for i, patch := range reordered {
			reorderedSteps = append(reorderedSteps, patch.changeOfCopy(reorderedSteps[i]))
		}
		if reorderedSteps[len(reordered)] != "" {
			b.due.putFirst(op.batch.hook, joint.patches[0].batch.hook)
			steps = reorderedSteps
			joint.patches = reordered
		}
	}
	return steps
}
