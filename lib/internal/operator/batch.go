package operator

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/deckhouse/deckhouse/pkg/log"
	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
	"github.com/hashicorp/go-multierror"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/jq"
	"github.com/hookset/hookset/lib/internal/operator/watch"
	"github.com/hookset/hookset/lib/internal/runfiles"
)

// A batch applies the operations of one run. It does a JQPatch itself, and leaves the others to shell-operator's patcher.
type batch struct {
	*writer
	// awaitOthers is called once, with the JQPatches that the run begins with.
	awaitOthers func(due []*operation)

	operator *Operator
	isReview bool
	// mask hides the credentials that the run has met.
	mask    func(string) string
	hook    string
	logger  *log.Logger
	watches *watch.Manager
	seen    snapshots
	filters jq.Cache
	// deletions has an entry for each object that the run deletes.
	deletions map[objectKey]*deletion

	// refused is set when all operations have been tried.
	refused []protocol.Problem
	// written has the names of objects, and is guarded by the mutex.
	written map[string]bool
	mutex   sync.Mutex
}

func (b *batch) noteWritten(object string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.written == nil {
		b.written = map[string]bool{}
	}
	b.written[object] = true
}

type operation struct {
	*objectpatch.OperationSpec
	batch *batch
	// resource is nil for a create, and for a kind that the cluster lacks.
	resource *metav1.APIResource
	// joint is the request that has taken this JQPatch along. It is guarded by the mutex of duePatches.
	joint *jointWrite
	// isMissing is set if a JQPatch has found no object.
	isMissing bool
	// answer is the server's refusal as it may be shown to those who cannot read the object.
	answer string
	// fetched is the object that shell-operator's patcher has read, before it replaces that.
	fetched string
	err     error
}

// An objectKey is the same for all versions of a kind.
type objectKey struct {
	resource schema.GroupResource
	types.NamespacedName
}

func (op *operation) isPatch() bool {
	return slices.Contains([]objectpatch.OperationType{objectpatch.JQPatch, objectpatch.MergePatch, objectpatch.JSONPatch}, op.Operation)
}

func (op *operation) isDelete() bool {
	return slices.Contains([]objectpatch.OperationType{objectpatch.Delete, objectpatch.DeleteInBackground, objectpatch.DeleteNonCascading}, op.Operation)
}

// kind is as the server spells it, if the cluster has it.
func (op *operation) kind() string {
	if op.resource != nil {
		return op.resource.Kind
	}
	subject := runfiles.Subject(*op.OperationSpec)
	if resource, err := op.batch.kinds.APIResource(subject.GetAPIVersion(), subject.GetKind()); err == nil {
		return resource.Kind
	}
	return subject.GetKind()
}

func resourceOf(resource *metav1.APIResource) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: resource.Group, Version: resource.Version, Resource: resource.Name}
}

func (op *operation) key() objectKey {
	return objectKey{resourceOf(op.resource).GroupResource(), types.NamespacedName{Namespace: op.Namespace, Name: op.Name}}
}

// apply goes on after an operation has failed, and returns all failures in their order.
func (b *batch) apply(specs []objectpatch.OperationSpec) error {
	operations := make([]operation, len(specs))
	for i := range specs {
		operations[i] = operation{OperationSpec: &specs[i], batch: b}
	}
	defer b.operator.writeLines.flush()
	b.findDeletions(operations)
	firstPatch := 0
	for i := range operations {
		if !operations[i].isPatch() {
			b.applyPatches(operations[firstPatch:i], firstPatch == 0)
			b.applyOne(&operations[i])
			firstPatch = i + 1
		}
	}
	b.applyPatches(operations[firstPatch:], firstPatch == 0)
	if b.ctx.Err() != nil {
		return context.Cause(b.ctx)
	}

	var failures *multierror.Error
	for _, op := range operations {
		if op.err != nil {
			b.refused = append(b.refused, op.asProblem())
			failures = multierror.Append(failures, fmt.Errorf("%s: %w", objectpatch.NewFromOperationSpec(*op.OperationSpec).Description(), op.err))
		}
	}
	return failures.ErrorOrNil()
}

// applyPatches works on several objects at once, and on the patches of one object in their order.
func (b *batch) applyPatches(patches []operation, isFirst bool) {
	var objects [][]*operation
	var due []*operation
	indexes := map[objectKey]int{}
	for i := range patches {
		op := &patches[i]
		if i > 0 && op.ApiVersion == patches[i-1].ApiVersion && op.Kind == patches[i-1].Kind {
			op.resource = patches[i-1].resource
			op.err = patches[i-1].err
		} else {
			op.resource, op.err = b.kinds.APIResource(op.ApiVersion, op.Kind)
		}
		if op.err != nil {
			continue
		}
		if index, isKnown := indexes[op.key()]; isKnown {
			objects[index] = append(objects[index], op)
			continue
		}
		indexes[op.key()] = len(objects)
		objects = append(objects, []*operation{op})
		if op.Operation == objectpatch.JQPatch && b.deletions[op.key()] == nil {
			due = append(due, op)
		}
	}
	b.due.add(due)
	if isFirst {
		b.awaitOthers(due)
	}
	workqueue.ParallelizeUntil(b.ctx, b.parallel, len(objects), func(i int) {
		for _, op := range objects[i] {
			b.applyOne(op)
		}
	})
}

func (b *batch) applyOne(op *operation) {
	if b.ctx.Err() != nil {
		return
	}
	defer recoverInto(&op.err, b.logger)
	if op.Operation == objectpatch.JQPatch {
		op.err = b.jqPatch(op)
	} else {
		op.err = objectpatch.NewObjectPatcher(patcherClient{b.kinds, op}, b.logger).ExecuteOperation(objectpatch.NewFromOperationSpec(*op.OperationSpec))
	}
	if op.err != nil {
		op.err = b.reportRefusal(op)
	}
}
