package kube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

func node(name, zone string) Object {
	o := NewObject("v1", "Node", name)
	o.SetLabels(map[string]string{"zone": zone})
	return o
}

// describe writes each change as "name:before>after".
func describe(changes ChangeSet) (all []string) {
	zone := func(o Object) string {
		if o == nil {
			return ""
		}
		return o.GetLabels()["zone"]
	}
	for _, change := range changes {
		all = append(all, change.Key.Name+":"+zone(change.Before)+">"+zone(change.After))
	}
	return all
}

func TestChangeSetsHoldOnlyWhatDiffers(t *testing.T) {
	state := NewState(nil)
	tooltest.Must(t, state.Load([]Source{{Object: node("a", "1")}, {Object: node("b", "1")}, {Object: node("c", "1")}}))
	put := func(name, zone string) { state.Put(KeyOf(node(name, "")), node(name, zone)) }
	remove := func(name string) { state.Put(KeyOf(node(name, "")), nil) }
	put("d", "1")
	put("b", "2")
	put("b", "3")
	put("a", "2")
	put("a", "1")
	remove("c")
	first := state.TakeChanges()
	tooltest.Equal(t, describe(first), "[b:1>3 c:1> d:>1]")
	tooltest.Equal(t, state.TakeChanges(), "[]")

	put("b", "4")
	put("c", "1")
	remove("d")
	tooltest.Equal(t, describe(first.Then(state.TakeChanges())), "[b:1>4]")
	if removed := state.Objects.Named("Node d"); removed != nil {
		t.Errorf("Node d is still there: %v", removed)
	}
}

func TestWithoutLeavesTheOriginalAlone(t *testing.T) {
	o := node("a", "1")
	o.SetUID("1")
	Without(o, "uid").SetName("b")
	tooltest.Equal(t, o.Object["metadata"], "map[labels:map[zone:1] name:a uid:1]")
	tooltest.Equal(t, Manifest(o).Object["metadata"], "map[labels:map[zone:1] name:a]")
}

// standIn serves discovery and the Node a. Of the group broken.example.com it serves only the name.
func standIn(t *testing.T) (_ *Live, requests *[]string) {
	pages := map[string]string{
		"/api": `{"versions": ["v1"]}`,
		"/apis": `{"groups": [{"name": "example.com", "versions": [{"groupVersion": "example.com/v2", "version": "v2"}, {"groupVersion": "example.com/v1", "version": "v1"}]},
			{"name": "broken.example.com", "versions": [{"groupVersion": "broken.example.com/v1", "version": "v1"}]}]}`,
		"/api/v1":              `{"groupVersion": "v1", "resources": [{"name": "nodes", "kind": "Node"}, {"name": "nodes/status", "kind": "Node"}]}`,
		"/apis/example.com/v1": `{"groupVersion": "example.com/v1", "resources": [{"name": "mice", "kind": "Mouse"}]}`,
		"/apis/example.com/v2": `{"groupVersion": "example.com/v2", "resources": [{"name": "mice", "kind": "Mouse"}]}`,
		"/api/v1/nodes/a":      `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a", "labels": {"zone": "1"}}}`,
	}
	requests = new([]string)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if strings.Contains(r.URL.Path, "/nodes") {
			*requests = append(*requests, r.Method+" "+path.Base(r.URL.Path))
		}
		if strings.Contains(r.URL.Path, "broken") {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if pages[r.URL.Path] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, pages[r.URL.Path])
	}))
	t.Cleanup(server.Close)
	live, err := NewLive(&rest.Config{Host: server.URL, QPS: -1})
	tooltest.Must(t, err)
	return live, requests
}

func TestLiveStateReadsEachObjectOnceAndNeverWrites(t *testing.T) {
	live, requests := standIn(t)
	state := NewState(live)
	for _, name := range []string{"a", "b", "a", "b"} {
		found, err := state.Lookup(t.Context(), node(name, ""))
		tooltest.Must(t, err)
		if (found != nil) != (name == "a") {
			t.Errorf("only Node a exists, but the lookup of %s gives %v", name, found)
		}
	}
	state.Put(KeyOf(node("a", "")), node("a", "2"))
	tooltest.Equal(t, describe(state.TakeChanges()), "[a:1>2]")
	tooltest.Contains(t, live.typed.CoreV1().Nodes().Delete(t.Context(), "a", metav1.DeleteOptions{}), "refusing to DELETE")
	tooltest.Equal(t, *requests, "[GET a GET b]")
}
