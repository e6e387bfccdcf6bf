package main

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/util/json"
)

func TestOnlyWhatTheSeedDropsOrChangesIsLost(t *testing.T) {
	for _, test := range []struct{ sent, stored, lost string }{
		{`{"a":1.0,"b":null,"l":[{"x":1}]}`, `{"a":1,"default":2,"l":[{"x":1,"default":2}]}`, "[]"},
		{`{"a":{"new":false,"empty":{},"old":""}}`, `{"a":{"old":""}}`, "[a.empty a.new]"},
		{`{"l":[{"x":1},{"x":1,"new":2}]}`, `{"l":[{"x":1},{"x":1}]}`, "[l[1].new]"},
		{`{"l":[1],"a":"1"}`, `{"l":[1,2],"a":1}`, "[a l]"},
	} {
		var sent, stored any
		if json.Unmarshal([]byte(test.sent), &sent) != nil || json.Unmarshal([]byte(test.stored), &stored) != nil {
			t.Fatalf("%v is not JSON", test)
		}
		if lost := fmt.Sprint(lostFields(sent, stored, "")); lost != test.lost {
			t.Errorf("%s stored as %s lost %s", test.sent, test.stored, lost)
		}
	}
}

func TestLocalKeysAsPeopleTypeThem(t *testing.T) {
	local, err := parseLocalKeys(" ArgoCD.argoproj.io/ ,, app.kubernetes.io/,")
	if err != nil {
		t.Fatal(err)
	}
	source, current := seedKind.new("n", "a"), seedKind.new("n", "a")
	source.SetLabels(map[string]string{"argocd.argoproj.io/instance": "master", "argocd.argoproj.io/only": "master", "tier": "gold"})
	current.SetLabels(map[string]string{"argocd.argoproj.io/instance": "seed", managedByLabel: "Helm", "drift": "x"})
	want := "map[app.kubernetes.io/managed-by:kkp-seed-sync-controller argocd.argoproj.io/instance:seed tier:gold]"
	if got := fmt.Sprint(copyOf(seedKind, source, current, local).GetLabels()); got != want {
		t.Errorf("got %s", got)
	}
}
