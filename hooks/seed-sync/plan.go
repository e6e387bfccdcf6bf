package main

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
)

// remote is what a seed's cluster holds in the Seed's namespace.
type remote struct {
	namespace, secret     object // nil if missing
	seeds, configurations []object
}

type verb string

const (
	create verb = "create"
	update verb = "update"
	remove verb = "delete"
)

// A change is one request to a seed's cluster.
type change struct {
	verb   verb
	kind   kind
	object object
}

// String leaves out the content, which may be secret.
func (c change) String() string { return string(c.verb) + " " + c.kind.name + " " + c.object.GetName() }

// isShared reports whether the seed's cluster is the master itself. Any of the master's objects
// proves it, so that a Seed or configuration that was just replaced cannot hide it.
func isShared(m *master, r remote) bool {
	return slices.ContainsFunc(slices.Concat(r.seeds, r.configurations, []object{r.secret}), func(o object) bool {
		return o != nil && m.uids[o.GetUID()]
	})
}

// planSync returns what makes the copies equal their sources, in order.
func planSync(m *master, s *seed, r remote) (changes []change) {
	if isShared(m, r) {
		return nil
	}
	if r.namespace == nil {
		changes = append(changes, change{create, namespaceKind, namespaceKind.new("", s.source.GetNamespace())})
	}
	changes = append(changes, planCopy(secretKind, s.secret, r.secret)...)
	changes = append(changes, planCopy(seedKind, s.source, named(r.seeds, s.source.GetName()))...)
	if source := m.configuration(); source != nil {
		changes = append(changes, planCopy(configurationKind, source, named(r.configurations, source.GetName()))...)
	}
	return changes
}

func planCopy(k kind, source, current object) []change {
	action, next := create, source.DeepCopy()
	next.SetUID("")
	if current != nil {
		action, next = update, current.DeepCopy()
	}
	wanted := source.GetLabels()
	if wanted == nil {
		wanted = map[string]string{}
	}
	wanted[managedByLabel] = managerName
	next.SetLabels(wanted)
	next.SetAnnotations(source.GetAnnotations())
	delete(next.Object, k.content)
	if content, present := source.DeepCopy().Object[k.content]; present {
		next.Object[k.content] = content
	}
	if k == configurationKind {
		dropCleanupFinalizer(next)
	}
	if current != nil && equality.Semantic.DeepEqual(next.Object, current.Object) {
		return nil
	}
	return []change{{action, k, next}}
}

// dropCleanupFinalizer takes off what only a master's operator would ever remove.
func dropCleanupFinalizer(configuration object) (dropped bool) {
	present := slices.Contains(configuration.GetFinalizers(), cleanupFinalizer)
	if present {
		configuration.SetFinalizers(without(configuration.GetFinalizers(), cleanupFinalizer))
	}
	return present
}

// planCleanup returns the next step in removing a terminating Seed's copies. It is done once there
// is no step left to take or to wait for.
func planCleanup(m *master, s *seed, r remote) (step []change, done bool) {
	if isShared(m, r) {
		return nil, true
	}
	if copied := named(r.seeds, s.source.GetName()); copied != nil {
		// The seed's own operator needs the configuration until it has let the copy go.
		if copied.GetDeletionTimestamp() != nil {
			return nil, false
		}
		return []change{{remove, seedKind, copied}}, false
	}
	if len(r.seeds) > 0 || m.stillUses(s) {
		return nil, true
	}
	for _, configuration := range r.configurations {
		if configuration.GetLabels()[managedByLabel] != managerName && named(m.configurations, configuration.GetName()) == nil {
			continue
		}
		if next := configuration.DeepCopy(); dropCleanupFinalizer(next) {
			step = append(step, change{update, configurationKind, next})
		} else if configuration.GetDeletionTimestamp() == nil {
			step = append(step, change{remove, configurationKind, configuration})
		}
	}
	return step, len(step) == 0
}
