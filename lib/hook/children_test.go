package hook

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/hookset/hookset/lib/internal/core/overlay"
	"github.com/hookset/hookset/lib/internal/tools/kube"
)

var (
	wantedField = Field("spec", "wanted")
	configMaps  = Watch{Name: "config-maps", APIVersion: "v1", Kind: "ConfigMap"}
	bundles     = Watch{Name: "bundles", APIVersion: "example.com/v1", Kind: "Bundle", Fields: Fields{wantedField}}.WithChildren(
		configMaps,
		Watch{Name: "secrets", APIVersion: "v1", Kind: "Secret"},
		Watch{Name: "roles", APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRole"},
		Watch{Name: "deployments", APIVersion: "apps/v1", Kind: "Deployment"},
		Watch{Name: "widgets", APIVersion: "example.com/v1", Kind: "Widget", LabelSelector: []LabelRule{{Key: "hidden", Operator: "DoesNotExist"}}},
	)
)

// A bundleStore has the Bundle "a", which owns the objects in its spec.
type bundleStore struct {
	*store
	ready Condition
}

func newBundle(t tester, wanted string, others ...string) *bundleStore {
	b := &bundleStore{}
	job := Job{Watches: []Watch{bundles}, Run: func(in *Input, out *Output) error {
		for bundle := range in.Snapshot(bundles) {
			objects, _ := bundle.Get(wantedField).Value().([]any)
			b.ready = Own(out, bundle, objects...)
		}
		return nil
	}}
	b.store = newStore(t, job, append([]string{`{kind: Bundle, metadata: {namespace: ns, name: a, uid: owner}}`}, others...)...)
	b.want(wanted)
	return b
}

func (b *bundleStore) want(objects string) {
	b.edit("Bundle a", ".spec.wanted = "+b.json("["+objects+"]"))
}

func (b *bundleStore) expect(operations, reason string) {
	b.t.Helper()
	equal(b.t, b.run(), operations)
	equal(b.t, b.ready.Reason, reason)
	if (b.ready.Status == "True") != (reason == "Reconciled") {
		b.t.Fatalf("the status is %q with the reason %s", b.ready.Status, reason)
	}
}

const settingsMap = `{apiVersion: v1, kind: ConfigMap, data: {a: "1", b: "2"}}`

func TestChildIsCreatedRepairedAndDeleted(t *testing.T) {
	b := newBundle(t, settingsMap)
	b.expect("CreateIfNotExists ConfigMap a", "Progressing")
	equal(t, b.get("ConfigMap a", "metadata"), `{"annotations":{"hookset.io/fields":"{\"data\":{\"a\":true,\"b\":true}}","hookset.io/origin":"owner Bundle ns/a owner"},`+
		`"labels":{"hookset.io/owner":"sample"},"name":"a","namespace":"ns","ownerReferences":[{"apiVersion":"example.com/v1",`+
		`"blockOwnerDeletion":true,"controller":true,"kind":"Bundle","name":"a","uid":"owner"}],"uid":"uid-2"}`)
	b.expect("", "Reconciled")

	b.edit("ConfigMap a", `.data.theirs = "3" | .metadata.labels.theirs = "x"`)
	b.expect("", "Reconciled")
	b.edit("ConfigMap a", `.data.a = "wrong"`)
	b.want(`{apiVersion: v1, kind: ConfigMap, data: {a: "1"}}`)
	b.expect("JQPatch ConfigMap a", "Progressing")
	equal(t, b.get("ConfigMap a", "[data,metadata.labels.theirs]"), `[{"a":"1","theirs":"3"},"x"]`)
	b.expect("", "Reconciled")

	b.want("")
	b.expect("DeleteInBackground ConfigMap a", "Progressing")
	b.expect("", "Reconciled")
}

func TestRepairMissesAChildThatHasChanged(t *testing.T) {
	for _, change := range []string{`.data.new = "x"`, `.metadata.uid = "other"`, `del(.metadata.labels)`, `del(.metadata.ownerReferences)`} {
		b := newBundle(t, settingsMap)
		b.run()
		b.edit("ConfigMap a", `.data.a = "wrong"`)
		equal(t, b.run(func() { b.edit("ConfigMap a", change) }), "JQPatch ConfigMap a")
		equal(t, b.get("ConfigMap a", "data.a"), "wrong")
	}
}

func TestForeignObjectIsNeverWritten(t *testing.T) {
	for _, metadata := range []string{
		``,
		`labels: {hookset.io/owner: sample}, annotations: {hookset.io/origin: owner Bundle ns/ab 1}`,
		`labels: {hookset.io/owner: sample}, annotations: {hookset.io/origin: installation ns/a}`,
		`annotations: {hookset.io/origin: owner Bundle ns/a 1}`,
		`ownerReferences: [{kind: Bundle, uid: other-owner, controller: true}]`,
		`labels: {hookset.io/owner: other-hook}, ownerReferences: [{uid: owner, controller: true}]`,
		`labels: {hookset.io/owner: sample}, ownerReferences: [{uid: earlier-owner, controller: true}]`,
		`ownerReferences: [{kind: Bundle, uid: owner}]`,
	} {
		b := newBundle(t, settingsMap, `{kind: ConfigMap, metadata: {namespace: ns, name: a, `+metadata+`}, data: {a: theirs}}`)
		b.expect("", "NameTaken")
		equal(t, b.ready.Message, "ConfigMap ns/a exists and is not owned by Bundle ns/a")
		b.want("")
		b.expect("", "Reconciled")
	}
}

func TestContextShowsNoContentOfAForeignObject(t *testing.T) {
	b := newBundle(t, "", `{kind: Secret, metadata: {namespace: ns, name: b, annotations: {a: hunter2}}, data: {key: hunter2}}`)
	equal(t, gjson.Get(b.context(), "0.snapshots.secrets.0.filterResult.metadata.name").Str, "b")
	lacks(t, b.context(), "hunter2")
}

func TestNothingIsWrittenWhileOwnerOrChildIsBeingDeleted(t *testing.T) {
	const deleting = `.metadata.deletionTimestamp = "2026-01-01T00:00:00Z"`
	b := newBundle(t, settingsMap)
	b.run()
	b.edit("ConfigMap a", `.data.a = "wrong" | `+deleting)
	b.expect("", "Progressing")
	delete(b.objects, "ConfigMap a")
	b.edit("Bundle a", deleting)
	b.expect("", "Deleting")
}

func TestOneInvalidChildKeepsAllAsTheyAre(t *testing.T) {
	for wanted, cause := range map[string]string{
		`{apiVersion: v1, kind: Secret, metadata: {namespace: other}}`:                "is outside the namespace of its owner",
		`{apiVersion: v1, kind: Secret}, {apiVersion: v1, kind: Secret}`:              "is wanted twice",
		`{apiVersion: example.com/v1, kind: Widget, metadata: {labels: {hidden: x}}}`: `binding "widgets" would not see`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}`:               "ClusterRole a is cluster-scoped",
		`{apiVersion: v1, kind: Secret, stringData: {port: 5432}}`:                    `key "port" in the stringData of Secret ns/a is not a string`,
		`{apiVersion: v1, kind: Secret, stringData: [hunter2]}`:                       "stringData of Secret ns/a is not an object",
		`{apiVersion: v1, kind: ConfigMap, data: {debug: true}}`:                      `key "debug" in the data`,
		`{apiVersion: v1, kind: Secret, metadata: {labels: {version: 2}}}`:            `key "version" in the labels`,
		`{apiVersion: v1, kind: Secret, metadata: {name: 2024}}`:                      "name and namespace are strings",
	} {
		b := newBundle(t, settingsMap)
		b.run()
		b.want(wanted)
		b.expect("", "Invalid")
		if !strings.Contains(b.ready.Message, cause) {
			t.Errorf("%s gives %q", wanted, b.ready.Message)
		}
	}
}

func TestMistakeInTheHookFailsTheRun(t *testing.T) {
	for wanted, cause := range map[string]string{
		`{apiVersion: v1, kind: Service}`:                             "there is no child's Watch",
		`{apiVersion: v1, kind: ConfigMap, date: {}}`:                 `the field "date"`,
		`{apiVersion: v1, kind: Secret, metadata: {finalizers: [a]}}`: "metadata.finalizers",
	} {
		newBundle(t, wanted).try().failedWith(t, cause)

		// Beside a sound owner, the mistake lies in this owner's data.
		b := newBundle(t, wanted, `{kind: Bundle, metadata: {namespace: ns, name: "0"}, spec: {wanted: [`+settingsMap+`]}}`)
		b.expect("CreateIfNotExists ConfigMap 0", "Invalid")
	}
	for cause, call := range map[string]func(*Output, Object){
		"lacks WithChildren":   func(out *Output, widget Object) { Own(out, widget) },
		"no Watch is Owned":    func(out *Output, _ Object) { Keep(out) },
		"lacks WithConditions": func(out *Output, widget Object) { out.SetCondition(widget, Condition{}) },
		"lacks WithEvents":     func(out *Output, widget Object) { out.Event(widget, Event{}) },
		"lacks WithFinalizer":  func(out *Output, widget Object) { out.AddFinalizer(widget) },
	} {
		trial{context: oneWidget, job: widgetJob(func(in *Input, out *Output) {
			for widget := range in.Snapshot(widgets) {
				call(out, widget)
			}
		})}.run(t).failedWith(t, cause)
	}
}

func TestSecretIsRepairedOrReplacedWithoutShowingItsData(t *testing.T) {
	b := newBundle(t, `{apiVersion: v1, kind: Secret, stringData: {key: hunter2}}`)
	b.run()
	b.expect("", "Reconciled")
	b.edit("Secret a", `.data.key = "d3Jvbmc="`)
	b.expect("JQPatch Secret a", "Progressing")
	equal(t, b.get("Secret a", "data.key"), "aHVudGVyMg==")
	if shown := b.ready.Message + b.last.stderr + b.get("Secret a", "metadata"); strings.Contains(shown, "hunter2") || strings.Contains(shown, "aHVudGVyMg") {
		t.Errorf("the data shows in %s", shown)
	}
	for _, unchangeable := range []string{`.type = "other"`, `.immutable = true | .data.key = ""`} {
		b.edit("Secret a", unchangeable)
		trial := "Secret " + trialName("a")
		b.expect("CreateIfNotExists "+trial, "Progressing")
		b.expect("DeleteInBackground Secret a, CreateIfNotExists Secret a", "Progressing")
		b.expect("DeleteInBackground "+trial, "Progressing")
		b.expect("", "Reconciled")
	}
}

func TestTrialOfAnEarlierStateOrOfSomeoneElseProvesNothing(t *testing.T) {
	secret := func(value string) string {
		return `{apiVersion: v1, kind: Secret, immutable: true, stringData: {key: ` + value + `}}`
	}
	trial := "Secret " + trialName("a")
	b := newBundle(t, secret("first"))
	b.run()
	b.want(secret("second"))
	b.expect("CreateIfNotExists "+trial, "Progressing")
	b.want(secret("third"))
	b.expect("DeleteInBackground "+trial, "Progressing")
	b.expect("CreateIfNotExists "+trial, "Progressing")
	b.edit(trial, "del(.metadata.ownerReferences)")
	b.expect("", "Progressing")
}

func TestIsChild(t *testing.T) {
	var children []string
	ask := func(ref Ref) Job {
		return Job{Watches: []Watch{bundles}, Run: func(in *Input, out *Output) error {
			for bundle := range in.Snapshot(bundles) {
				for _, ref.Name = range []string{"ours", "unlabelled", "anothers", "missing"} {
					if IsChild(out, bundle, ref) {
						children = append(children, ref.Name)
					}
				}
			}
			return nil
		}}
	}
	const label = "labels: {hookset.io/owner: sample}"
	s := newStore(t, ask(Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "ns"}),
		`{kind: Bundle, metadata: {namespace: ns, name: a, uid: owner}}`,
		`{kind: ConfigMap, metadata: {namespace: ns, name: ours, `+label+`, ownerReferences: [{uid: owner, controller: true}]}}`,
		`{kind: ConfigMap, metadata: {namespace: ns, name: unlabelled, ownerReferences: [{uid: owner, controller: true}]}}`,
		`{kind: ConfigMap, metadata: {namespace: ns, name: anothers, `+label+`, ownerReferences: [{uid: other, controller: true}]}}`)
	equal(t, s.run(), "")
	equal(t, fmt.Sprint(children), "[ours]")
	s.job = ask(Ref{APIVersion: "v1", Kind: "Configmap", Namespace: "ns"})
	s.try().failedWith(t, `"Configmap", for which there is no child's Watch`)
}

func TestReadyWaitsForTheChildren(t *testing.T) {
	b := newBundle(t, `{apiVersion: apps/v1, kind: Deployment, spec: {replicas: 2}}, {apiVersion: example.com/v1, kind: Widget}`)
	b.run()
	b.edit("Widget a", `.status.conditions = [{type: "Ready", status: "Unknown"}]`)
	for _, step := range [][2]string{
		{".metadata.generation = 1", "Deployment ns/a waits for its controller"},
		{".status = {observedGeneration: 1, replicas: 3, updatedReplicas: 1}", "Deployment ns/a has 1 of 2 Pods up to date"},
		{".status.updatedReplicas = 2", "Deployment ns/a still has old Pods"},
		{".status.replicas = 2", "Deployment ns/a has 0 of 2 Pods available"},
		{".status.availableReplicas = 2", "Widget ns/a is not Ready"},
	} {
		b.edit("Deployment a", step[0])
		b.expect("", "Progressing")
		equal(t, b.ready.Message, step[1])
	}
	b.edit("Widget a", `.status.conditions[0].status = "True"`)
	b.expect("", "Reconciled")
}

func TestChildsTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := newBundle(t, "")
		for range 2 {
			spec := map[string]any{awkwardText.Draw(t, "key"): []map[string]string{{"name": awkwardText.Draw(t, "name"), "value": awkwardText.Draw(t, "value")}}}
			b.edit("Bundle a", ".spec.wanted = "+encode([]map[string]any{{"apiVersion": "example.com/v1", "kind": "Widget", "spec": spec}}))
			b.run()
			equal(t, encode(gjson.Parse(b.get("Widget a", "spec")).Value()), encode(spec))
			b.expect("", "Reconciled")
		}
	})
}

func keeper(watch Watch, wanted ...any) Job {
	watch.Namespaces = []string{"ns"}
	return Job{Watches: []Watch{watch.Owned()}, Run: func(_ *Input, out *Output) error {
		Keep(out, wanted...)
		return nil
	}}
}

func TestTypedObjectSetsOnlyWhatItsAuthorDid(t *testing.T) {
	deployment := appsv1.Deployment{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	deployment.Spec.Template.Spec.Containers = []corev1.Container{{Name: "web", Image: "x"}}
	s := newStore(t, keeper(Watch{Name: "w", APIVersion: "apps/v1", Kind: "Deployment"}, deployment))
	equal(t, s.run(), "CreateIfNotExists Deployment a")
	s.edit("Deployment a", `.spec.replicas = 5 | .spec.strategy.type = "RollingUpdate" | .spec.template.spec.containers[0].resources.limits.cpu = "1"`)
	equal(t, s.run(), "")
}

func TestKeepDeletesOnlyItsOwnAndExactDropsForeignKeys(t *testing.T) {
	const ours = "labels: {hookset.io/owner: sample}"
	exact := configMaps
	exact.Exact = Fields{Field("data")}
	wanted := map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]string{"name": "a"}, "data": map[string]string{"a": "1"}}
	s := newStore(t, keeper(exact, wanted),
		`{kind: ConfigMap, metadata: {namespace: ns, name: a, `+ours+`}, data: {a: "1", theirs: "2"}}`,
		`{kind: ConfigMap, metadata: {namespace: ns, name: old, `+ours+`, annotations: {hookset.io/origin: installation here}}}`,
		`{kind: ConfigMap, metadata: {namespace: ns, name: unmarked, `+ours+`}}`,
		`{kind: ConfigMap, metadata: {namespace: ns, name: theirs, `+ours+`, annotations: {hookset.io/origin: installation there}}}`,
		`{kind: ConfigMap, metadata: {namespace: ns, name: orphan, `+ours+`, annotations: {hookset.io/origin: owner Bundle ns/a 1}}}`,
		`{kind: ConfigMap, metadata: {namespace: ns, name: child, `+ours+`, ownerReferences: [{uid: owner, controller: true}]}}`,
		`{kind: ConfigMap, metadata: {namespace: ns, name: foreign}}`)
	s.env = map[string]string{"HOOKSET_INSTALLATION": "here"}
	equal(t, s.run(), "JQPatch ConfigMap a, DeleteInBackground ConfigMap old")
	equal(t, s.get("ConfigMap a", "[data,metadata.annotations]"), `[{"a":"1"},{"hookset.io/origin":"installation here"}]`)
	equal(t, s.run(), "")
}

func TestScopeOfEachBuiltInKindIsKnown(t *testing.T) {
	for _, kind := range kube.BuiltInKinds() {
		if !strings.HasSuffix(kind.Kind, "Review") && overlay.KindOf(kind.APIVersion(), kind.Kind).IsClusterScoped() == kind.Namespaced {
			t.Errorf("the scope of %s %s is wrong", kind.APIVersion(), kind.Kind)
		}
	}
}

func TestPermissionsFollowFromTheWatch(t *testing.T) {
	owner := Watch{Name: "w", APIVersion: "example.com/v1", Kind: "Widget", Namespaces: []string{"ns"}}
	job := resizeAll
	job.Watches = []Watch{owner.WithConditions().WithEvents().WithFinalizer("example.com/a").WithChildren(configMaps)}
	var got []string
	for _, write := range gjson.Get(trial{job: job, args: []string{"--describe"}}.run(t).ok(t).stdout, "writes").Array() {
		equal(t, fmt.Sprint(write.Get("namespaces").Value()), "[ns]")
		got = append(got, fmt.Sprint(write.Get("[kind,subresource,verbs]").Value()))
	}
	equal(t, strings.Join(got, " "), "[Widget [get]] [Widget status [update]] [Event [create get update]] [Widget [get update]] "+
		"[Widget finalizers [update]] [ConfigMap [create get update delete]]")
}
