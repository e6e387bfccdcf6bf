package real

import (
	"fmt"
	"slices"
	"strings"

	hooktypes "github.com/flant/shell-operator/pkg/hook/types"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

func (q *queue) noteWrites(run program.Run) {
	if binding := run.Binding(); q.isReport(binding) || q.hook.Described && binding == string(hooktypes.OnStartup) {
		return
	}
	q.earlierWrites = q.lastWrites
	q.lastWrites = run.Operations
}

// repeatedWrites counts on a hook on the library deciding from state: its last run has seen the final state, so it
// will ask for the same at each resync. A script has to show that. An Event may be meant to recur.
func (q *queue) repeatedWrites() []program.Operation {
	earlier := map[string]bool{}
	if !q.hook.Described {
		for _, op := range q.earlierWrites {
			earlier[fmt.Sprint(op.OperationSpec)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(q.lastWrites), func(op program.Operation) bool {
		return op.Subject().GetKind() == "Event" || (!q.hook.Described && !earlier[fmt.Sprint(op.OperationSpec)])
	})
}

func (e *Engine) warnOfRepeatedWrites() {
	const listed = 5
	for _, q := range e.queues {
		repeated := q.repeatedWrites()
		var targets []string
		for _, op := range repeated[:min(len(repeated), listed)] {
			targets = append(targets, op.Target())
		}
		if more := len(repeated) - listed; more > 0 {
			targets = append(targets, fmt.Sprintf("and %d more", more))
		}
		if len(targets) > 0 {
			e.journal.Warn(q.hook.Name, "it keeps asking for "+strings.Join(targets, ", ")+
				": the API server drops or changes what is written, or the hook does not look whether it is there already")
		}
	}
}

// explainEscalation replaces the API server's list of every right in a role by the one permission that would do.
func (e *Engine) explainEscalation(cause string, operations []program.Operation) string {
	before, _, isEscalation := strings.Cut(cause, " is attempting to grant RBAC permissions not currently held")
	if !isEscalation {
		return cause
	}
	for _, op := range operations {
		subject := op.Subject()
		if subject.GroupVersionKind().Group != rbacv1.GroupName || !isNamedIn(before, subject) {
			continue
		}
		permission := fmt.Sprintf(`Kind: %q, Verbs: []string{"escalate"}`, subject.GetKind())
		if strings.HasSuffix(subject.GetKind(), "Binding") {
			if existing := e.sim.State.Objects[kube.KeyOf(subject)]; subject.Object["roleRef"] == nil && existing != nil {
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
func isNamedIn(cause string, o kube.Object) bool {
	return strings.Contains(cause, fmt.Sprintf("/%s/%s/%s:", o.GetKind(), o.GetNamespace(), o.GetName()))
}
