package watch

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/deckhouse/deckhouse/pkg/log"
	metricsstorage "github.com/deckhouse/deckhouse/pkg/metrics-storage"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

const (
	widget = `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"a","uid":"u","resourceVersion":"7"},` +
		`"spec":{"big":9007199254740993,"text":"<é\u2028\"]}\\","list":[1,{},[],null,true]}}`
	bare    = `{"metadata":{"name":"b","uid":"v","resourceVersion":"8"},"spec":{"kind":1}}`
	expired = `{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure","reason":"Expired","message":"too old","code":410}`
	header  = `{"kind":"WidgetList","apiVersion":"example.com/v1","metadata":{"resourceVersion":"9","other":{"a":[{}]}},"items":`
)

var widgets = source{resource: schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"}, kind: "Widget"}

func event(eventType, object string) string {
	return `{"type":"` + eventType + `","object":` + object + "}\n"
}

func serve(t *testing.T, answer func(*http.Request) string) rest.Interface {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, answer(r))
	}))
	t.Cleanup(server.Close)
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(&rest.Config{Host: server.URL, QPS: -1}))
	tooltest.Must(t, err)
	return client
}

func asClientGoHasIt(t *testing.T, ours runtime.Object) runtime.Object {
	o, isObject := ours.(*object)
	if !isObject {
		return ours
	}
	parsed := &unstructured.Unstructured{}
	tooltest.Must(t, json.Unmarshal([]byte(o.packed().sorted().text()), &parsed.Object))
	tooltest.Equal(t, o.Name+string(o.UID)+o.ResourceVersion, parsed.GetName()+string(parsed.GetUID())+parsed.GetResourceVersion())
	return parsed
}

func TestListsAreReadAsClientGoReadsThem(t *testing.T) {
	full := header + "[" + widget + ", " + bare + "]}"
	for _, answer := range []string{full, header + "[]}", header + "null}", full[:len(full)-1], header + "[" + widget, strings.Replace(full, "true", "yes", 1), ""} {
		server := serve(t, func(*http.Request) string { return answer })
		want, wantErr := dynamic.New(server).Resource(widgets.resource).List(t.Context(), metav1.ListOptions{})
		got, err := widgets.list(t.Context(), server)
		if err != nil || wantErr != nil {
			if err == nil || wantErr == nil {
				t.Errorf("%s gives %v, and not %v", answer, err, wantErr)
			}
			continue
		}
		tooltest.Equal(t, fmt.Sprint(got.ResourceVersion, len(got.Items)), fmt.Sprint(want.GetResourceVersion(), len(want.Items)))
		for i, item := range got.Items {
			tooltest.Equal(t, cmp.Diff(asClientGoHasIt(t, item), runtime.Object(&want.Items[i])), "")
		}
	}
	if _, err := splitList(strings.NewReader(expired), nil); err == nil {
		t.Error("an answer without items passes for an empty list")
	}
	var items []string
	frame, err := splitList(iotest.OneByteReader(strings.NewReader(full)), func(item []byte) { items = append(items, string(item)) })
	tooltest.Must(t, err)
	tooltest.Equal(t, frame+strings.Join(items, ""), header+"[0, 0]}"+widget+bare)
}

func TestWatchesAreReadAsClientGoReadsThem(t *testing.T) {
	server := serve(t, func(*http.Request) string {
		return event("ADDED", widget) + event("MODIFIED", widget) + event("DELETED", widget) + event("ERROR", expired) + `{"type":"ADDED","obj`
	})
	theirs, err := dynamic.New(server).Resource(widgets.resource).Watch(t.Context(), metav1.ListOptions{})
	tooltest.Must(t, err)
	var failures []error
	ours, err := widgets.watch(t.Context(), server, metav1.ListOptions{}, func(err error) { failures = append(failures, err) })
	tooltest.Must(t, err)
	for want := range theirs.ResultChan() {
		got := <-ours.ResultChan()
		got.Object = asClientGoHasIt(t, got.Object)
		tooltest.Equal(t, cmp.Diff(got, want), "")
	}
	_, hasMore := <-ours.ResultChan()
	tooltest.Equal(t, fmt.Sprint(hasMore, failures), "false [too old]")
}

// The end-to-end tests have an etcd that is too old for this.
func TestFirstListCanComeAsEvents(t *testing.T) {
	const end = `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"resourceVersion":"9","annotations":{"k8s.io/initial-events-end":"true"}}}`
	server := serve(t, func(r *http.Request) string {
		if query := r.URL.Query(); query.Get("sendInitialEvents") != "true" || query.Get("resourceVersion") != "" {
			return ""
		}
		return event("ADDED", widget) + event("BOOKMARK", end)
	})
	m := NewManager(Options{Server: server, Logger: log.NewNop(), Metrics: metricsstorage.NewMetricStorage(metricsstorage.WithNewRegistry())})
	defer m.Wait()
	defer m.Stop()
	tooltest.Must(t, m.acquire(widgets).awaitFirstList(t.Context()))
	tooltest.Equal(t, m.Newest(widgets.resource, types.NamespacedName{Name: "a"}), widget)
}
