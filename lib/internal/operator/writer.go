package operator

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	kubeclient "github.com/flant/kube-client/client"
	"github.com/flant/shell-operator/pkg/app"
	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
	"github.com/hashicorp/go-multierror"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/hookset/hookset/lib/internal/runfiles"
)

// A writer applies the operations of runs. It does a JQPatch itself, and leaves the others to shell-operator.
type writer struct {
	kinds    *kubeclient.Client
	rest     rest.Interface
	patcher  *objectpatch.ObjectPatcher
	cache    *cache
	refusals *refusals
	parallel int
	// turns has a channel for each object with a JQPatch under way, which is closed at its end.
	turns sync.Map
	// open is held for reading by each operation.
	open sync.RWMutex
}

// patcherClient gives shell-operator's patcher the writer's connection, so that one rate limit covers both.
type patcherClient struct {
	*kubeclient.Client
	dynamic dynamic.Interface
}

func (c patcherClient) Dynamic() dynamic.Interface { return c.dynamic }

func newWriter(client *kubeclient.Client, limits app.ObjectPatcherSettings, logger *log.Logger, objects *cache, parallel int) (*writer, error) {
	config := dynamic.ConfigFor(client.RestConfig())
	config.QPS = limits.KubeClientQPS
	config.Burst = limits.KubeClientBurst
	config.Timeout = limits.KubeClientTimeout
	connection, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return &writer{
		kinds: client, rest: connection, cache: objects, parallel: parallel, refusals: newRefusals(client),
		patcher: objectpatch.NewObjectPatcher(patcherClient{client, dynamic.New(connection)}, logger),
	}, nil
}

// close waits for the operations under way. Later ones never begin.
func (w *writer) close() { w.open.Lock() }

type operation struct {
	objectpatch.OperationSpec
	// resource is nil for a create or a delete, and for a kind that the cluster lacks.
	resource *metav1.APIResource
	// dueSince is when all operations had ended that must come before this patch.
	dueSince time.Time
	// isMissing is set if a JQPatch has found no object.
	isMissing bool
	err       error
}

func (op *operation) isPatch() bool {
	return slices.Contains([]objectpatch.OperationType{objectpatch.JQPatch, objectpatch.MergePatch, objectpatch.JSONPatch}, op.Operation)
}

func (op *operation) key() objectKey {
	return objectKey{schema.GroupVersion{Group: op.resource.Group, Version: op.resource.Version}.String(), op.resource.Kind, op.Namespace, op.Name}
}

// apply goes on after an operation has failed, and returns all failures in their order.
func (w *writer) apply(hook string, file []byte) error {
	specs, err := runfiles.ParseOperations(file)
	if err != nil {
		return err
	}
	operations := make([]operation, len(specs))
	firstPatch := 0
	for i, spec := range specs {
		operations[i].OperationSpec = spec
		if !operations[i].isPatch() {
			w.applyPatches(hook, operations[firstPatch:i])
			w.applyOne(hook, &operations[i])
			firstPatch = i + 1
		}
	}
	w.applyPatches(hook, operations[firstPatch:])

	var failures *multierror.Error
	for _, op := range operations {
		if op.err != nil {
			failures = multierror.Append(failures, fmt.Errorf("%s: %w", objectpatch.NewFromOperationSpec(op.OperationSpec).Description(), op.err))
		}
	}
	return failures.ErrorOrNil()
}

// applyPatches works on several objects at once, and on the patches of one object in their order.
func (w *writer) applyPatches(hook string, patches []operation) {
	began := time.Now()
	var objects []objectKey
	byObject := map[objectKey][]*operation{}
	for i := range patches {
		op := &patches[i]
		if i > 0 && op.ApiVersion == patches[i-1].ApiVersion && op.Kind == patches[i-1].Kind {
			op.resource = patches[i-1].resource
			op.err = patches[i-1].err
		} else {
			op.resource, op.err = w.kinds.APIResource(op.ApiVersion, op.Kind)
		}
		if op.err != nil {
			continue
		}
		object := op.key()
		object.apiVersion = "" // one object may have several
		if byObject[object] == nil {
			objects = append(objects, object)
		}
		byObject[object] = append(byObject[object], op)
	}
	var all errgroup.Group
	all.SetLimit(w.parallel)
	for _, object := range objects {
		all.Go(func() error {
			due := began
			for _, op := range byObject[object] {
				op.dueSince = due
				w.applyOne(hook, op)
				due = time.Now()
			}
			return nil
		})
	}
	_ = all.Wait() // each operation has its own error
}

func (w *writer) applyOne(hook string, op *operation) {
	w.open.RLock()
	defer w.open.RUnlock()
	if op.Operation == objectpatch.JQPatch {
		op.err = w.jqPatch(op)
	} else {
		op.err = w.patcher.ExecuteOperation(objectpatch.NewFromOperationSpec(op.OperationSpec))
	}
	if op.err != nil {
		op.err = w.reportRefusal(hook, op)
	}
}
