package check

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tooltest"
)

func TestLintNamesEachTrap(t *testing.T) {
	const rule = `rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [%s]}]`
	for bindings, want := range map[string]string{
		"onStartup: 1":                "false hook: ok",
		"beforeHelm: 1":               "true hook: error: shell-operator exits at start on beforeHelm",
		"kubernetes: [{kind: Nodse}]": "true hook: error: binding \"kubernetes\": kind \"Nodse\"",
		`kubernetes: [{kind: Node, jqFilter: ".a |"}]`:                                                                              "compile jqFilter",
		"kubernetes: [{name: a, kind: Node, includeSnapshotsFrom: [a]}]":                                                            "false hook: warning: binding \"a\": includeSnapshotsFrom without a group",
		"kubernetesValidating: [{name: a.example.com, " + fmt.Sprintf(rule, "pod") + "}]":                                           `did you mean "pods"`,
		"kubernetesValidating: [{name: a.example.com, " + fmt.Sprintf(rule, "pods") + "}]":                                          "which can lock the cluster",
		"kubernetesCustomResourceConversion: [{name: a, crdName: as.example.com, conversions: [{fromVersion: v1, toVersion: v2}]}]": "from v2 to v1",
	} {
		hooks, err := program.Finder{}.FindAll(t.Context(), []string{tooltest.Script(t, "hook", bindings, "")})
		tooltest.Must(t, err)
		report, failed := Lint(t.Context(), program.Launch{}, hooks, false)
		tooltest.Contains(t, fmt.Sprint(failed, " ", report), want)
	}
}

func TestFieldThatASchemaLacksIsFound(t *testing.T) {
	schema := kube.DecodeObject([]byte(`{"properties": {"image": {}, "open": {"x-kubernetes-preserve-unknown-fields": true}, "map": {"additionalProperties": {}}}}`)).Object
	for path, want := range map[string]string{
		"image": "", "open.a.b": "", "map.a": "", "map.a.b": `lacks "b", so the API server drops it`, "Image": `lacks "Image", so the API server drops it; did you mean "image"?`,
	} {
		tooltest.Equal(t, lackOf(schema, strings.Split(path, ".")), want)
	}
}

func node(name, pool string, taints ...string) corev1.Node {
	n := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"pool": pool}}}
	for _, key := range taints {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
	return n
}

func TestDoctorSaysWhatKeepsAPodOffEachNode(t *testing.T) {
	pod := corev1.PodSpec{NodeSelector: map[string]string{"pool": "a"}}
	fleet := []corev1.Node{node("tainted", "a", "dedicated"), node("other", "b")}
	var all checks
	all.examinePlacement("it", pod, fleet)
	tooltest.Equal(t, all[0].text, "no Node can take it: it does not tolerate the taint dedicated:NoSchedule (tainted); its nodeSelector or node affinity does not match (other)")
	if !all.hasFailed() {
		t.Errorf("want a failure, got %+v", all)
	}

	all = nil
	all.examinePlacement("it", pod, append(fleet, node("free", "a")))
	tooltest.Equal(t, all[0].text, "the Node free can take it")
	if all.hasFailed() {
		t.Errorf("want no failure, got %+v", all)
	}
}

func TestDoctorPassesOverTaintsThatGoInTime(t *testing.T) {
	a := agent{subject: "it", needing: labels.SelectorFromSet(labels.Set{"pool": "a"})}
	fleet := []corev1.Node{node("joining", "a", corev1.TaintNodeNotReady, "gate"), node("other", "b", "dedicated")}
	var all checks
	a.examineNodes(&all, fleet, []string{"gate"})
	if all.hasFailed() {
		t.Errorf("want no failure, got %+v", all)
	}
	a.examineToleration(&all, "gate", fleet)
	tooltest.Equal(t, all[1].remedy, "add {key: gate, operator: Exists} to its tolerations")
}

func TestCertificateIsAProblemBeforeItExpires(t *testing.T) {
	for left, want := range map[time.Duration]bool{expiryNotice - time.Hour: true, expiryNotice + time.Hour: false} {
		var all checks
		all.addExpiry("it", time.Now().Add(left), "rotate it")
		if all.hasFailed() != want {
			t.Errorf("with %s left, want failed=%v, got %+v", left, want, all)
		}
	}
}

func TestHookThatCannotStateItsProblemsPassesNoCheck(t *testing.T) {
	var all checks
	older := &program.Hook{Described: true, Description: protocol.Description{Checks: []protocol.Check{{Passed: "all is well"}}}}
	tooltest.Must(t, Doctor{}.examineDryRun(t.Context(), &all, older))
	tooltest.Contains(t, all, "built on an older lib/hook", "build it again")
}
