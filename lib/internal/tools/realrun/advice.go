package realrun

import (
	"fmt"
	"slices"
	"strings"

	hooktypes "github.com/flant/shell-operator/pkg/hook/types"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/operation"
)

func (h *hookState) noteWrites(run endedRun) {
	if binding := run.binding(); h.Description != nil && (binding == protocol.ReportBinding || binding == string(hooktypes.OnStartup)) {
		return
	}
	h.earlierWrites = h.lastWrites
	h.lastWrites = run.outputs.Operations
}

// repeatedWrites counts on a hook on the library deciding from state: its last run has seen the final state, so it
// will ask for the same at each resync. A script has to show that. An Event may be meant to recur.
func (h *hookState) repeatedWrites() []operation.Operation {
	earlier := map[string]bool{}
	if h.Description == nil {
		for _, op := range h.earlierWrites {
			earlier[fmt.Sprint(op.OperationSpec)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(h.lastWrites), func(op operation.Operation) bool {
		return op.Entry().Subject().GetKind() == "Event" || (h.Description == nil && !earlier[fmt.Sprint(op.OperationSpec)])
	})
}

func (e *engine) warnOfRepeatedWrites() {
	const listed = 5
	for _, h := range e.hooks {
		repeated := h.repeatedWrites()
		var targets []string
		for _, op := range repeated[:min(len(repeated), listed)] {
			targets = append(targets, op.Entry().Target())
		}
		if more := len(repeated) - listed; more > 0 {
			targets = append(targets, fmt.Sprintf("and %d more", more))
		}
		if len(targets) > 0 {
			e.Warn(h.Name, "it keeps asking for "+strings.Join(targets, ", ")+
				": the API server drops or changes what is written, or the hook does not look whether it is there already")
		}
	}
}

// explainEscalation replaces the API server's list of every right in a role by the one permission that would do.
func (e *engine) explainEscalation(cause string, operations []operation.Operation) string {
	before, _, isEscalation := strings.Cut(cause, " is attempting to grant RBAC permissions not currently held")
	if !isEscalation {
		return cause
	}
	for _, op := range operations {
		subject := op.Entry().Subject()
		if subject.GroupVersionKind().Group != rbacv1.GroupName || !isNamedIn(before, subject) {
			continue
		}
		permission := fmt.Sprintf(`Kind: %q, Verbs: []string{"escalate"}`, subject.GetKind())
		if strings.HasSuffix(subject.GetKind(), "Binding") {
			if existing := e.Cluster.Get(memcluster.KeyOf(subject)); subject.Object["roleRef"] == nil && existing != nil {
				subject = existing
			}
			role, _, _ := unstructured.NestedStringMap(subject.Object, "roleRef")
			permission = fmt.Sprintf(`Kind: %q, Names: []string{%q}, Verbs: []string{"bind"}`, role["kind"], role["name"])
		}
		return fmt.Sprintf("%s would grant rights that it lacks itself; to allow that, declare hook.Permission{APIVersion: %q, %s} in Writes",
			before, rbacv1.SchemeGroupVersion, permission)
	}
	return cause
}

// isNamedIn looks for the operator's form of an address.
func isNamedIn(cause string, o memcluster.Object) bool {
	return strings.Contains(cause, fmt.Sprintf("/%s/%s/%s:", o.GetKind(), o.GetNamespace(), o.GetName()))
}
