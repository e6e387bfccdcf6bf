package program

import (
	"fmt"
	"slices"
	"strings"

	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// A role is what the manifests of one hook allow.
type role []grant

type grant struct {
	Need
	kind kube.Kind
}

func roleOf(description protocol.Description) (grants role) {
	for _, need := range Needs(description, LocalRights(description)) {
		grants = append(grants, grant{need, need.AssumedKind()})
	}
	return grants
}

// LocalRights let a hook create and replace the objects that an installation would bring, since a local run has none.
func LocalRights(description protocol.Description) (rights protocol.Description) {
	for _, watch := range description.Watches {
		if watch.Installed {
			watch.Verbs = []string{"create", "delete"}
			rights.Writes = append(rights.Writes, watch.Permission)
		}
	}
	return rights
}

type request struct{ verb, subresource string }

// requests are all that the operator's patcher may send for an operation.
func requests(op Operation) []request {
	subresource := strings.Trim(op.Subresource, "/")
	switch op.Operation {
	case objectpatch.Create, objectpatch.CreateIfNotExists:
		return []request{{verb: "create"}}
	case objectpatch.CreateOrUpdate:
		return []request{{verb: "create"}, {verb: "get"}, {verb: "update"}}
	case objectpatch.Delete:
		return []request{{verb: "delete"}, {verb: "get"}}
	case objectpatch.DeleteInBackground, objectpatch.DeleteNonCascading:
		return []request{{verb: "delete"}}
	case objectpatch.JQPatch:
		return []request{{verb: "get"}, {"update", subresource}}
	default:
		return []request{{"patch", subresource}}
	}
}

// CheckRights says which permission an operation lacks. There is nothing to check for a script.
func (h *Hook) CheckRights(op Operation, kinds *kube.Resolver) error {
	if !h.Described {
		return nil
	}
	subject := op.Subject()
	kind := kinds.Assume(subject.GetAPIVersion(), subject.GetKind())
	var lacking []string
	for _, asked := range requests(op) {
		target := Target{Namespace: subject.GetNamespace(), Subresource: asked.subresource, Name: subject.GetName()}
		if !slices.ContainsFunc(h.role, func(g grant) bool { return g.allows(asked.verb, kind, target) }) {
			lacking = append(lacking, asked.verb+" on "+target.Describe(kind))
		}
	}
	approves := func(g grant) bool {
		return IsSigners(g.kind) && (slices.Contains(g.Verbs, "approve") || slices.Contains(g.Verbs, "*"))
	}
	if strings.Trim(op.Subresource, "/") == "approval" && !slices.ContainsFunc(h.role, approves) {
		lacking = append(lacking, "approve on signers."+certificatesGroup)
	}
	if len(lacking) == 0 {
		return nil
	}
	return fmt.Errorf("the hook's Writes lack %s, so the RBAC from hookctl manifests would forbid it", strings.Join(lacking, " and "))
}

const certificatesGroup = "certificates.k8s.io"

// IsSigners recognises the resource that only RBAC knows. No API server serves it.
func IsSigners(kind kube.Kind) bool {
	return kind.Group == certificatesGroup && kind.Name == "signers"
}

func (g grant) allows(verb string, kind kube.Kind, target Target) bool {
	// Without the CRD, the declared plural cannot be shown to be wrong.
	sameResource := g.kind.Name == kind.Name || (kind.Guessed && strings.EqualFold(g.Kind, kind.Kind))
	if g.kind.Group != kind.Group || !sameResource || g.Subresource != target.Subresource {
		return false
	}
	if (g.Namespace != "" && g.Namespace != target.Namespace) || (g.Name != "" && g.Name != target.Name) {
		return false
	}
	return slices.Contains(g.Verbs, verb) || slices.Contains(g.Verbs, "*")
}
