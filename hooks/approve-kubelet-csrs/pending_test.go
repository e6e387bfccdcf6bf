package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hookset/hookset/lib/hooktest"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// An ask is one request of a kubelet. The Node has the addresses of the kubelet's last ask.
type ask struct {
	kubelet int
	age     time.Duration
	apply   func(*kubelet)
}

func stateOfAsks(t *testing.T, asks []ask) string {
	var objects []json.RawMessage
	nodes := map[int][]json.RawMessage{}
	for i, a := range asks {
		k := newKubelet(a.kubelet)
		k.id = fmt.Sprint("ask-", i)
		k.metadata["creationTimestamp"] = noon.Add(-a.age).Format(time.RFC3339)
		a.apply(k)
		all := k.objects(t)
		objects = append(objects, all[0])
		nodes[a.kubelet] = all[1:]
	}
	for _, node := range nodes {
		objects = append(objects, node...)
	}
	state, _ := json.Marshal(objects)
	return string(state)
}

func TestOnlyAKubeletsNewestRequestCounts(t *testing.T) {
	hooks := []string{hooktest.Build(t, ".")}
	fine := func(*kubelet) {}
	outside := func(k *kubelet) { k.claimIP(k.ip("192.168")) }
	malformed := func(k *kubelet) { k.usages = nil }
	gone := func(k *kubelet) { k.hasNoNode = true }
	approved := withCondition("Approved", "").apply
	const quarter = 15 * time.Minute
	for name, test := range map[string]struct {
		asks []ask
		// want are the requests that are counted and get an Event.
		want string
	}{
		"a kubelet that keeps asking":         {[]ask{{1, 2 * quarter, outside}, {1, 0, outside}, {1, quarter, outside}}, "ask-1"},
		"two kubelets":                        {[]ask{{1, quarter, outside}, {1, 0, outside}, {2, 2 * quarter, malformed}}, "ask-2 ask-1"},
		"a newer one that is approved now":    {[]ask{{1, quarter, outside}, {1, quarter, malformed}, {1, 0, fine}}, ""},
		"a newer one that someone approved":   {[]ask{{1, quarter, outside}, {1, 0, approved}}, ""},
		"an older one that is approved":       {[]ask{{1, quarter, approved}, {1, 0, outside}}, "ask-1"},
		"several in one second":               {[]ask{{1, 0, approved}, {1, 0, outside}, {1, 0, outside}}, "ask-1"},
		"the approved one has been deleted":   {[]ask{{1, 2 * time.Hour, func(k *kubelet) { outside(k); k.addresses = k.addresses[:2] }}}, ""},
		"an old one that is still wrong":      {[]ask{{1, 2 * time.Hour, outside}}, "ask-0"},
		"a recent one of a Node that is gone": {[]ask{{1, quarter, gone}}, "ask-0"},
		"an old one of a Node that is gone":   {[]ask{{1, 2 * time.Hour, gone}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			result := hooktest.Scenario{Hooks: hooks, Settings: append([]string{"HOOKSET_EVENTS=true"}, policySettings...), Now: noon, Objects: stateOfAsks(t, test.asks)}.Run(t)
			var explained []string
			for _, operation := range result.Operations() {
				if event := operation.JSON.Get("object"); strings.HasPrefix(event.Get("message").Str, "The request stays pending: ") {
					explained = append(explained, event.Get("involvedObject.name").Str)
				}
			}
			var count float64
			for _, reason := range reasons {
				count += result.Metrics()[`hookset_csr_pending{reason="`+reason+`"}`]
			}
			if got := strings.Join(explained, " "); got != test.want || int(count) != len(explained) {
				t.Errorf("%v are counted, and Events explain %q; want %q", count, got, test.want)
			}
		})
	}
}
