package operator

import (
	"fmt"
	"strings"
	"testing"

	"github.com/deckhouse/deckhouse/pkg/log"
	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	metadata "github.com/flant/shell-operator/pkg/hook/task_metadata"
	"github.com/flant/shell-operator/pkg/metrics"
	shelloperator "github.com/flant/shell-operator/pkg/shell-operator"
	"github.com/flant/shell-operator/pkg/task/queue"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

func TestMergedTasksKeepEachHooksEventsInOrder(t *testing.T) {
	metrics.InitMetrics("test_")
	stock := shelloperator.NewBareShellOperator(t.Context(), shelloperator.WithLogger(log.NewNop()))
	stock.SetupEventManagers()
	q := newQueues(stock, log.NewNop()).ensure("q")
	want, got := map[string][]string{}, map[string][]string{}
	for i := range 1000 {
		name, event := fmt.Sprint("hook-", i%3), fmt.Sprint(i)
		want[name] = append(want[name], event)
		q.add(q.newTask(metadata.HookRun, metadata.HookMetadata{HookName: name, BindingContext: []bindingcontext.BindingContext{{Binding: event}}}))
	}
	for _, queued := range q.GetSnapshot() {
		meta := metadataOf(queued)
		for _, context := range meta.BindingContext {
			got[meta.HookName] = append(got[meta.HookName], context.Binding)
		}
	}
	tooltest.Equal(t, got, fmt.Sprint(want))
	if q.Length() >= 300 {
		t.Errorf("1000 tasks were merged into only %d", q.Length())
	}
}

func TestPanicFailsOnlyItsTaskAndQuotesNothing(t *testing.T) {
	var logged strings.Builder
	o := &term{Operator: &Operator{logger: log.NewLogger(log.WithOutput(&logged))}}
	q := &taskQueue{TaskQueue: &queue.TaskQueue{}}
	tooltest.Contains(t, o.handle(q, q.newTask(metadata.HookRun, metadata.HookMetadata{})), "panicked: runtime error") // it has no hook manager
	err := func() (err error) {
		defer recoverInto(&err, o.logger)
		panic("planted")
	}()
	if err == nil || strings.Contains(err.Error()+logged.String(), "planted") {
		t.Errorf("got %v, and logged %s", err, &logged)
	}
}

func TestAnswersAboutASecret(t *testing.T) {
	const withheld = "; the rest is withheld, since it can quote the Secret"
	for message, want := range map[string]string{
		`secrets is forbidden: User "a" cannot create resource "secrets"`:                                        "",
		`secrets "a" is forbidden: exceeded quota: q`:                                                            "",
		`namespaces "a" not found`:                                                                               "",
		`admission webhook "a.example.com" denied the request: secrets "planted" not found`:                      `admission webhook "a.example.com"` + withheld,
		`secrets "a" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request: it is planted`: `secrets "a" is forbidden: ValidatingAdmissionPolicy 'p'` + withheld,
		`secrets "a" is forbidden: planted`:                                                                      "Forbidden" + withheld,
	} {
		if want == "" {
			want = message
		}
		tooltest.Equal(t, withoutSecretData(metav1.Status{Message: message, Reason: metav1.StatusReasonForbidden}), want)
	}
}
