package hook

import (
	"errors"
	"slices"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// Users' objects carry these, so their meaning must never change.
const (
	// ownerLabel holds the name of the hook that keeps a child.
	ownerLabel = protocol.OwnerLabel
	// outlineAnnotation holds the outline of what the hook has set in a child.
	outlineAnnotation = "hookset.io/fields"
	// originAnnotation says whose a child is, also after it has lost its owner reference.
	originAnnotation = "hookset.io/origin"
	// finishedAnnotation is on an owner, and lists its Jobs that have finished and may expire.
	finishedAnnotation = "hookset.io/finished-jobs"
)

func ownersField() Path { return Field("metadata", "ownerReferences") }

// WithChildren returns a Watch whose objects own objects of other kinds; see [Own].
//
// A child's Watch needs only a Name, an APIVersion and a Kind, and has its owner's Namespaces unless it
// lists any. It becomes a binding without being in [Job.Watches], and gets the fields and permissions that
// Own needs. In its snapshot, an object that no hook owns may have nothing but a name, a namespace and a uid.
func (w Watch) WithChildren(children ...Watch) Watch {
	w.hasChildren = true
	return w.with(func(j *Job, w *Watch) error {
		if w.narrow != nil {
			return errors.New("a child cannot have children; give them to its owner")
		}
		w.need(deletionField())
		w.needPause()
		// The admission plugin OwnerReferencesPermissionEnforcement demands it for blockOwnerDeletion.
		j.Writes = append(j.Writes, w.permitSubresource("finalizers", "update"))
		for _, child := range children {
			if len(child.Namespaces) == 0 {
				child.Namespaces = w.Namespaces
			}
			child = child.Owned()
			child.owner = w.Name
			child.ownerKind = w.Kind
			if isJob(child.APIVersion, child.Kind) {
				w.needMark(finishedField())
				j.Writes = append(j.Writes, w.Permit("get", "update"))
			}
			j.Watches = append(j.Watches, child)
		}
		return nil
	})
}

// Owned returns a Watch of objects that the hook itself owns; see [Keep]. It belongs in
// [Job.Watches], and is otherwise like a child's Watch in [Watch.WithChildren].
func (w Watch) Owned() Watch {
	w.narrow = narrowToChildren
	if w.APIVersion == "v1" && w.Kind == "Service" {
		w.narrow = narrowServices
	}
	return w.with(func(j *Job, w *Watch) error {
		content, progress := keysOfChild(w.APIVersion, w.Kind)
		declared := len(w.Fields)
		w.need(Field("metadata", "labels"), Field("metadata", "annotations"), ownersField(), deletionField())
		for _, key := range content {
			w.need(Field(key))
		}
		var unguarded Fields
		for _, key := range progress {
			unguarded = append(unguarded, Field("status", key))
		}
		if len(progress) > 0 {
			unguarded = append(unguarded, generationField())
		}
		w.need(unguarded...)
		w.Unguarded = slices.Concat(w.Unguarded, unguarded)
		w.Public = append(slices.Clip(w.Public), Field("metadata", "annotations", outlineAnnotation), originField())
		w.childFields = slices.Clone(w.Fields[declared:])
		w.OptionalFields = slices.Concat(w.OptionalFields, w.childFields) // an earlier release has needed fewer
		if w.installed {
			j.Writes = append(j.Writes, w.Permit("get", "update"))
		} else {
			w.watchTrials()
			j.Writes = append(j.Writes, w.Permit("create", "get", "update", "delete"))
		}
		return w.Exact.validate()
	})
}

// Installed is [Watch.Owned] for named ConfigMaps or Secrets that hookctl manifests and hookctl chart bring,
// empty and with the hook's label. The hook then gets no right to create or delete, since RBAC cannot limit a
// create to one name. So [Keep] should always want such an object, if need be without data.
//
// Keep still asks to create one that is missing, which other RBAC may allow. hookctl run and hooktest do.
func (w Watch) Installed() Watch {
	w.installed = true
	return w.Owned().with(func(_ *Job, w *Watch) error {
		if !isConfigMapOrSecret(Ref{APIVersion: w.APIVersion, Kind: w.Kind}) || len(w.Namespaces) == 0 || len(w.Names) == 0 {
			return errors.New("only ConfigMaps and Secrets can be Installed, and they need Namespaces and Names")
		}
		return nil
	})
}

// narrowToChildren shows of a foreign object only that its name is taken, so that its content reaches
// no context, and its changes cause no run. An object that an owner controls is shown, since Own may adopt it.
func narrowToChildren(w *Watch, filter string) string {
	isChild := appendJQRead(nil, Field("metadata", "labels", ownerLabel))
	if w.ownerKind != "" {
		isChild = appendJQTry(append(isChild, " or any("...), ownersField().keys...)
		isChild = append(isChild, "[]|objects);.controller and .kind=="+encode(w.ownerKind)+")"...)
	}
	foreign := newProjection(Watch{Fields: Fields{deletionField()}}).jqFilter()
	return "if " + string(isChild) + " then " + filter + " else " + foreign + " end"
}

// narrowServices drops a field that the API server hides from a get but not from a watch. No guard would hold otherwise.
func narrowServices(w *Watch, filter string) string {
	return narrowToChildren(w, filter+`|if (try .spec.type catch null)=="ExternalName" then del(.spec.internalTrafficPolicy) else . end`)
}

// keysOfChild gives a kind's content beside metadata, and the keys of its status that tell whether it is ready.
func keysOfChild(apiVersion, kind string) (content, progress []string) {
	switch apiVersion + " " + kind {
	case "apps/v1 Deployment", "apps/v1 StatefulSet", "apps/v1 ReplicaSet":
		progress = []string{"replicas", "updatedReplicas", "availableReplicas"}
	case "apps/v1 DaemonSet":
		progress = []string{"desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable"}
	case "batch/v1 Job":
		progress = []string{"startTime"}
	case "v1 Pod", "v1 PersistentVolumeClaim":
		progress = []string{"phase"}
	case "v1 ConfigMap":
		return []string{"data", "binaryData", "immutable"}, nil
	case "v1 Secret":
		return []string{"data", "type", "immutable"}, nil
	case "v1 ServiceAccount":
		return []string{"secrets", "imagePullSecrets", "automountServiceAccountToken"}, nil
	case "rbac.authorization.k8s.io/v1 Role", "rbac.authorization.k8s.io/v1 ClusterRole":
		return []string{"rules", "aggregationRule"}, nil
	case "rbac.authorization.k8s.io/v1 RoleBinding", "rbac.authorization.k8s.io/v1 ClusterRoleBinding":
		return []string{"subjects", "roleRef"}, nil
	}
	return []string{"spec"}, append(progress, "observedGeneration", "conditions")
}
