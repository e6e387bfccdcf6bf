package operator

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	metadata "github.com/flant/shell-operator/pkg/hook/task_metadata"
	"github.com/flant/shell-operator/pkg/metrics"
	shelloperator "github.com/flant/shell-operator/pkg/shell-operator"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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

func TestCacheGivesTheNewestCopyForAsLongAsAnInformerHasOne(t *testing.T) {
	c, key := newCache(), objectKey{"example.com/v1", "Widget", "", "a"}
	at := func(version string) string { return strings.Replace(widget, `"7"`, `"`+version+`"`, 1) }
	version := func() string {
		fields, _ := c.get(key)
		return (&unstructured.Unstructured{Object: fields}).GetResourceVersion()
	}
	c.wrote(key, []byte(at("6")), time.Now())
	tooltest.Equal(t, version(), "")

	held, departed := parse(t, at("10")), parse(t, at("12"))
	c.observe(held)
	c.observe(parse(t, at("10")))
	c.observe(parse(t, at("9")))
	c.distrust(departed)
	c.observe(departed)
	runtime.GC()
	tooltest.Equal(t, version(), "10")
	c.wrote(key, []byte(at("11")), time.Now())
	c.wrote(key, []byte(strings.Replace(at("13"), "Widget", "Scale", 1)), time.Now())
	tooltest.Equal(t, version(), "11")
	runtime.KeepAlive(held)
	runtime.KeepAlive(departed)

	for deadline := time.Now().Add(time.Minute); version() != ""; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("the cache keeps an object that no informer has")
		}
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
