package operator

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/flant/shell-operator/pkg/filter/jq"
	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	"github.com/flant/shell-operator/pkg/hook/types"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	k8sjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

// These tests hold each part that replaces one of shell-operator's or client-go's to that part.
// They differ in integers past 2^53, which the end-to-end tests cover.

const widget = `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a","uid":"u","resourceVersion":"7"},
"spec":{"big":9007199254740991,"whole":3.0,"small":1e-7,"huge":1e30,"text":"<é\u2028\"\n","list":[1,{},[],null,true]},"items":[]}`

func parse(t *testing.T, text string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	tooltest.Must(t, k8sjson.Unmarshal([]byte(text), &object.Object))
	return object
}

func contextsWith(item eventtypes.ObjectAndFilterResult) bindingcontext.BindingContextList {
	items := []eventtypes.ObjectAndFilterResult{item, item}
	event := bindingcontext.BindingContext{Binding: "<b>", Type: eventtypes.TypeEvent, WatchEvent: eventtypes.WatchEventAdded, Objects: items}
	event.Metadata.BindingType = types.OnKubernetesEvent
	first := event
	first.Type = eventtypes.TypeSynchronization
	first.Metadata.IncludeAllSnapshots = true
	group := first
	group.Metadata.Group = "g"
	group.Snapshots = map[string][]eventtypes.ObjectAndFilterResult{"z": items, `"é"`: {}}
	return bindingcontext.ConvertBindingContextList("v1", []bindingcontext.BindingContext{event, first, group})
}

func TestFiltersGiveTheSameContexts(t *testing.T) {
	for _, source := range []string{
		".", ".spec", ".spec.text", ".spec.list[]", "empty", "null", "{}", "[]", "1, halt, 2", ".spec.big + 1", ".spec | map_values(tojson)",
		".spec.whole / 2", ".spec.list | length", "9007199254740991", "-0", "$ENV", "del(.spec.list[0])", ".spec.list[0] = 5",
		"nan", "infinite", `error("x")`, `"x" | halt_error`, "broken(", "unknown", ".spec.text | keys", "input",
	} {
		object := parse(t, widget)
		want, wantErr := jq.NewFilter().ApplyFilter(source, object.Object)
		got, err := bindingFilter(source, newCache())(object)
		if (err == nil) != (wantErr == nil) || !cmp.Equal(object, parse(t, widget)) {
			t.Errorf("%s gives %v, and not %v, or has changed its object", source, err, wantErr)
		}
		for _, keepsObject := range []bool{true, false} {
			if err != nil {
				break
			}
			item := eventtypes.ObjectAndFilterResult{Object: object, FilterResult: string(want)}
			item.Metadata.JqFilter = source
			if !keepsObject {
				item.RemoveFullObject()
			}
			var stock, ours strings.Builder
			tooltest.Must(t, contextsWith(item).WriteJson(&stock))
			item.FilterResult = got
			item.Metadata.JqFilter = ""
			tooltest.Must(t, writeContexts(&ours, contextsWith(item)))
			tooltest.Equal(t, ours.String(), strings.ReplaceAll(stock.String(), "1e-07", "1e-7")) // the same number
		}
	}
}

func TestListsAndWatchesAreDecodedAlike(t *testing.T) {
	const (
		bare    = `{"metadata":{"name":"b","uid":"u","resourceVersion":"8"},"spec":{"n":1}}`
		expired = `{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure","reason":"Expired","message":"too old","code":410}`
		header  = `{"kind":"WidgetList","apiVersion":"example.com/v1","metadata":{"resourceVersion":"9","continue":"c"},"items":`
	)
	event := func(eventType, object string) string { return `{"type":"` + eventType + `","object":` + object + "}\n" }
	plain := strings.Replace(widget, `,"items":[]`, "", 1)
	answers := map[string]string{
		"full": header + "[" + plain + "," + bare + "," + strings.Replace(bare, "1", "2", 1) + "]}", "empty": header + "[]}", "null": header + "null}",
		"cut": header + "[" + plain, "status": expired,
		"watch": event("ADDED", plain) + event("MODIFIED", plain) + event("DELETED", plain) + event("ERROR", expired),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, answers[r.URL.Query().Get("labelSelector")])
	}))
	defer server.Close()
	config := &rest.Config{Host: server.URL, QPS: -1}
	ours, err := newWatchClient(config, newCache())
	tooltest.Must(t, err)
	read := func(client dynamic.Interface, answer string) (got []any) {
		widgets, options := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "widgets"}), metav1.ListOptions{LabelSelector: answer}
		if answer != "watch" {
			list, err := widgets.List(t.Context(), options)
			if err != nil {
				return []any{"fails"}
			}
			return []any{list.UnstructuredContent()}
		}
		events, err := widgets.Watch(t.Context(), options)
		tooltest.Must(t, err)
		for event := range events.ResultChan() {
			got = append(got, event)
		}
		return got
	}
	for answer := range answers {
		for range 2 { // the second list has the items of the first at hand
			if diff := cmp.Diff(read(dynamic.NewForConfigOrDie(config), answer), read(ours, answer)); diff != "" {
				t.Errorf("%s: %s", answer, diff)
			}
		}
	}
}
