package hook

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
)

// needsReplacement knows the ConfigMaps, Secrets and role bindings that no update can change. Other kinds
// are never replaced, since that could lose a volume or stop a workload.
func needsReplacement(child Object, changes []Change) bool {
	ref := child.Ref()
	return slices.ContainsFunc(changes, func(change Change) bool {
		switch keys := change.field.keys; {
		case isConfigMapOrSecret(ref):
			return keys[0] == "type" || (keys[0] != "metadata" && child.Get(Field("immutable")).Bool())
		case ref.APIVersion == "rbac.authorization.k8s.io/v1":
			return keys[0] == "roleRef" && keys[len(keys)-1] != "apiGroup" // which has only one value
		}
		return false
	})
}

func isConfigMapOrSecret(ref Ref) bool {
	return ref.APIVersion == "v1" && (ref.Kind == "ConfigMap" || ref.Kind == "Secret")
}

func holdsData(ref Ref) bool {
	return ref.APIVersion == "v1" && slices.Contains([]string{"ConfigMap", "Namespace", "PersistentVolume", "PersistentVolumeClaim", "Secret"}, ref.Kind)
}

// replace deletes a binding at once, since the old one grants what is no longer wanted. Data must first be accepted.
func (r *reconciliation) replace(child Object, m manifest, merged map[string]any) {
	if isConfigMapOrSecret(m.ref) {
		for _, key := range []string{"data", "binaryData"} {
			if merged[key] != nil {
				m.content[key] = merged[key] // with the keys that others have added
			}
		}
		if !r.isAccepted(m) {
			return
		}
	}
	r.out.DeleteInBackground(child.Ref())
	r.out.CreateIfNotExists(m.toCreate(r.owner))
	r.await(m.ref.String() + " is being replaced")
}

// isAccepted creates a replacement under a trial name, since a hook learns only from a later snapshot that
// the API server has taken an object. The trial goes as any child that is no longer wanted.
func (r *reconciliation) isAccepted(m manifest) bool {
	if m.watch.installed {
		return true // RBAC names no trial. The installation's own allows no delete either.
	}
	trial := m
	trial.ref.Name = trialName(m.ref.Name)
	r.wanted[trial.ref] = true
	switch existing, exists := r.existing(trial.ref); {
	case !exists:
		r.out.CreateIfNotExists(trial.toCreate(r.owner))
	case existing.Deleting() || !r.hasChild(r.owner, trial.ref):
	case r.isMetBy(trial, existing):
		return true
	default:
		r.out.DeleteInBackground(trial.ref) // it has tried an earlier state
	}
	r.await(fmt.Sprintf("%s must be replaced, and stays until the API server has accepted %s", m.ref, trial.ref))
	return false
}

func (r *reconciliation) isMetBy(m manifest, child Object) bool {
	changes, _ := r.changesTo(child, m)
	return len(changes) == 0
}

// watchTrials lets a Watch that selects by name see the trials, and so its RBAC allow them.
func (w *Watch) watchTrials() {
	if !isConfigMapOrSecret(Ref{APIVersion: w.APIVersion, Kind: w.Kind}) {
		return
	}
	isName := func(rule FieldRule) bool { return rule.Field == "metadata.name" && rule.Operator == "Equals" }
	if at := slices.IndexFunc(w.FieldSelector, isName); at >= 0 && len(w.Names) == 0 {
		w.Names = []string{w.FieldSelector[at].Value}
		w.FieldSelector = slices.Delete(slices.Clone(w.FieldSelector), at, at+1)
	}
	for _, name := range w.Names {
		w.Names = append(slices.Clip(w.Names), trialName(name))
	}
}

func trialName(name string) string {
	const longestPrefix = 200 // leaves room for the rest in a name's 253 characters
	checksum := fnv.New32a()
	_, _ = fmt.Fprint(checksum, name) // a hash takes everything
	return fmt.Sprintf("%s-trial-%08x", strings.TrimRight(name[:min(len(name), longestPrefix)], ".-"), checksum.Sum32())
}
