package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// A cluster is a seed's API server. Its errors are safe to publish.
type cluster interface {
	// get returns nil for an object that does not exist.
	get(ctx context.Context, k kind, namespace, name string) (object, error)
	// list returns nothing for a kind that is not served.
	list(ctx context.Context, k kind, namespace string) ([]object, error)
	// apply returns errStale if the object is no longer as it was read.
	apply(ctx context.Context, c change) error
}

var errStale = errors.New("another writer keeps changing it")

// maxPasses leaves room for the three steps of a cleanup and for some conflicts.
const maxPasses = 8

// An outcome is what became of one Seed in a run.
type outcome struct {
	changes []change // made on the seed or, in a dry run, planned
	synced  bool
	hold    bool // add the finalizer
	release bool // remove it
	err     error
}

type reconciler struct {
	master  *master
	seed    *seed
	dryRun  bool
	connect func(*seed) (cluster, error)
}

func (r reconciler) reconcile(ctx context.Context) (result outcome) {
	held := slices.Contains(r.seed.finalizers, syncFinalizer)
	switch {
	case r.seed.terminating && (!held || r.seed.orphaned):
		return outcome{release: held}
	case !r.seed.terminating && r.seed.waiting:
		return outcome{}
	case r.seed.problem != nil:
		return outcome{err: r.seed.problem}
	}
	c, err := r.connect(r.seed)
	if err != nil {
		return outcome{err: err}
	}
	// Nothing is copied until a snapshot shows the finalizer. Adding it brings that run.
	if result.hold = !held; result.hold && !r.dryRun {
		return result
	}
	for range maxPasses {
		var again bool
		again, result.err = r.pass(ctx, c, &result)
		if !again && !errors.Is(result.err, errStale) {
			break
		}
	}
	return result
}

// pass reads, plans and writes once.
func (r reconciler) pass(ctx context.Context, c cluster, result *outcome) (again bool, err error) {
	seen, err := observe(ctx, c, r.seed)
	if err != nil {
		return false, err
	}
	var changes []change
	if r.seed.terminating {
		changes, result.release = planCleanup(r.master, r.seed, seen)
	} else {
		changes = planSync(r.master, r.seed, seen)
	}
	if r.dryRun && len(changes) > 0 {
		result.changes = changes
		return false, nil
	}
	for _, change := range changes {
		if err := c.apply(ctx, change); err != nil {
			return false, fmt.Errorf("cannot %s on the seed: %w", change, err)
		}
		result.changes = append(result.changes, change)
	}
	result.synced = !r.seed.terminating
	return r.seed.terminating && len(changes) > 0, nil
}

func observe(ctx context.Context, c cluster, s *seed) (seen remote, err error) {
	namespace := s.source.GetNamespace()
	failed := func(k kind) error { return fmt.Errorf("cannot read %s on the seed: %w", k.resource, err) }
	if seen.namespace, err = c.get(ctx, namespaceKind, "", namespace); err != nil {
		return seen, failed(namespaceKind)
	}
	if seen.secret, err = c.get(ctx, secretKind, namespace, s.secret.GetName()); err != nil {
		return seen, failed(secretKind)
	}
	if seen.seeds, err = c.list(ctx, seedKind, namespace); err != nil {
		return seen, failed(seedKind)
	}
	if seen.configurations, err = c.list(ctx, configurationKind, namespace); err != nil {
		return seen, failed(configurationKind)
	}
	return seen, nil
}
