package apiserver

import (
	"fmt"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tooltest"
)

func decode(text string) kube.Object {
	if text == "" {
		return nil
	}
	return kube.DecodeObject([]byte(`{"apiVersion":"v1","kind":"Service",` + text + `}`))
}

func TestMirrorShowsOnlyWhatHooksHaveChanged(t *testing.T) {
	const (
		given   = `"metadata":{"name":"a"},"spec":{"port":1}`
		stored  = `"metadata":{"name":"a","uid":"u","resourceVersion":"1"},"spec":{"port":1,"default":true}`
		patched = `"metadata":{"name":"a","uid":"u","resourceVersion":"2"},"spec":{"port":2,"default":true}`
		own     = `"metadata":{"name":"a","managedFields":[{"manager":"kube-apiserver"}]}`
	)
	for name, test := range map[string]struct {
		given, before, after string
		isExpected           bool
		want                 string
	}{
		"a change":             {given: given, before: stored, after: patched, want: "[map[name:a] map[port:2]]"},
		"a creation":           {after: stored, want: "[map[name:a] map[default:true port:1]]"},
		"a deletion":           {given: given, before: stored, want: "[deleted]"},
		"a write from here":    {given: given, before: stored, after: patched, isExpected: true, want: "[]"},
		"the server's own one": {after: own, want: "[]"},
	} {
		t.Run(name, func(t *testing.T) {
			m, key := newMirror(kube.NewState(nil)), kube.KeyOf(decode(given))
			if test.given != "" {
				m.shown.Adopt(key, decode(test.given))
			}
			m.expected[key] = test.isExpected
			m.carryOver(key, decode(test.before), decode(test.after))
			var got []string
			for _, change := range m.shown.TakeChanges() {
				if change.After == nil {
					got = append(got, "deleted")
				} else {
					got = append(got, fmt.Sprint(change.After.Object["metadata"], change.After.Object["spec"]))
				}
			}
			tooltest.Equal(t, got, test.want)
		})
	}
}

func TestKeysInEtcdNameTheirObjects(t *testing.T) {
	c := &Cluster{Kinds: new(kube.Resolver)}
	kinds := c.kindsByPrefix()
	for stored, want := range map[string]string{
		"minions/a": "Node a", "services/specs/n/a": "Service n/a", "pods/n/a": "Pod n/a", "podtemplates/n/a": "PodTemplate n/a",
		"apiextensions.k8s.io/customresourcedefinitions/a": "CustomResourceDefinition a",
	} {
		key, _ := keyAt(registry+stored, kinds)
		tooltest.Equal(t, key, want)
	}
	c.defined = kube.KindsOfCRD(permissiveCRD(kube.Guess("example.com/v1", "Gateway"), []string{"v1"}))
	tooltest.Equal(t, c.prefixOf(c.defined[0]), "/registry/example.com/gateways/")
}

func TestAggregationFollowsRolesThatAreAggregatedThemselves(t *testing.T) {
	role := func(name, into string, verbs ...string) rbacv1.ClusterRole {
		r := rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"into": into}}, Rules: []rbacv1.PolicyRule{{Verbs: verbs}}}
		if len(verbs) == 0 {
			r.AggregationRule = &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{{MatchLabels: map[string]string{"into": name}}}}
		}
		return r
	}
	all := []rbacv1.ClusterRole{role("admin", "edit"), role("edit", "admin"), role("a", "edit", "get"), role("b", "admin", "get"), role("c", "admin", "bind"), role("d", "", "use")}
	var verbs []string
	for _, rule := range aggregatedRules(all[0], all, map[string]bool{}) {
		verbs = append(verbs, rule.Verbs...)
	}
	tooltest.Equal(t, verbs, "[get bind]")
}
