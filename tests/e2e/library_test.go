package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const (
	largeInteger = "1234567890123456789"
	lotFinalizer = `["example.com/lot"]`
)

func lot(name string) hook.Ref { return inDefault("example.com/v1", "Lot", name) }

func ofTeam(team, spec string) string {
	return "{metadata: {labels: {team: " + team + "}}, spec: {" + spec + "}}"
}

// underEach repeats a test, which must call t.Parallel.
func underEach(t *testing.T, builds []string, test func(*testing.T)) {
	t.Parallel()
	for _, build := range builds {
		t.Run(build, func(t *testing.T) {
			testoperator.Use(t, build)
			test(t)
		})
	}
}

func underBothOperators(t *testing.T, test func(*testing.T, *testcluster.Cluster)) {
	underEach(t, bothOperators, func(t *testing.T) { test(t, start(t)) })
}

func keeperOperator(t *testing.T, c *testcluster.Cluster, settings ...string) *testoperator.Operator {
	c.DefineKind(lot(""), testcluster.AnySchema)
	return testoperator.Shell(t, c, []string{programs.Keeper}, append(settings, everySecond)...)
}

func TestLargeIntegersAreNeverRounded(t *testing.T) {
	underEach(t, append(bothOperators, testoperator.Oldest), func(t *testing.T) {
		c := start(t)
		op := keeperOperator(t, c)
		c.Create(lot("unwatched"), ofTeam("a", "other: ["+largeInteger+", -9007199254740994]"))
		c.Create(lot("watched"), ofTeam("a", "serial: "+largeInteger))
		c.Create(lot("small"), ofTeam("a", "serial: 9007199254740991"))
		op.Start()
		c.Await(lot("small"), "status.serial", "9007199254740991")
		if testoperator.Under(t) == testoperator.Hookset {
			c.Await(lot("watched"), "status.serial", largeInteger)
			awaitReason(c, lot("unwatched"), "Reconciled")
		} else {
			op.AwaitLog("refused: the object holds an integer past 2^53")
			op.AwaitLog("spec.serial of Lot default/watched holds an integer past 2^53")
			c.Expect(lot("watched"), "[metadata.finalizers,status]", "[]")
			// A status is written without the spec, so a number there is not in its way.
			c.Patch(lot("small"), "spec: {other: "+largeInteger+"}")
			awaitReason(c, lot("small"), "Reconciled")
			c.Expect(lot("small"), "spec.other", largeInteger)
		}
		c.Expect(lot("unwatched"), "spec.other", "["+largeInteger+",-9007199254740994]")
		c.Expect(lot("watched"), "spec.serial", largeInteger)
	})
}

func TestHooksetOperatorKeepsLargeIntegersInEveryOperation(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	c.DefineKind(lot(""), testcluster.AnySchema)
	c.Create(lot("seen"), "spec: {a: "+largeInteger+"}")
	const object = `{"apiVersion":"example.com/v1","kind":"Lot","metadata":{"namespace":"default","name":"%s"},"spec":{"a":` + largeInteger + `}}`
	const patch = `{"apiVersion":"example.com/v1","kind":"Lot","namespace":"default","name":"created","operation":%q,%q:%s}`
	operations := `{"operation":"CreateOrUpdate","object":` + fmt.Sprintf(object, "created") + `}` +
		fmt.Sprintf(`{"operation":"CreateIfNotExists","object":%q}`, fmt.Sprintf(object, "text")) +
		fmt.Sprintf(patch, "MergePatch", "mergePatch", `{"spec":{"b":`+largeInteger+`}}`) +
		fmt.Sprintf(patch, "MergePatch", "mergePatch", `"spec: {c: `+largeInteger+`}"`) +
		fmt.Sprintf(patch, "JSONPatch", "jsonPatch", `[{"op":"add","path":"/spec/d","value":`+largeInteger+`}]`) +
		fmt.Sprintf(patch, "JQPatch", "jqFilter", `".spec.e = .spec.a + 1"`)
	script := bashHook(t, `kubernetes: [{kind: Lot, jqFilter: .spec, nameSelector: {matchNames: [seen]}}]`,
		`test "$(grep -o `+largeInteger+` "$BINDING_CONTEXT_PATH" | wc -l)" = 2 && echo '`+operations+`' >"$KUBERNETES_PATCH_PATH"`)
	testoperator.Scripts(t, c.AdminKubeconfig, map[string]string{"hook": script}).Start()
	c.Await(lot("created"), "spec.[a,b,c,d,e]", "["+strings.Repeat(largeInteger+",", 4)+"1234567890123456790]")
	c.Expect(lot("text"), "spec.a", largeInteger)
}

func TestStatusIsOneWrite(t *testing.T) {
	underBothOperators(t, func(t *testing.T, c *testcluster.Cluster) {
		op := keeperOperator(t, c).Start()
		owner := lot("a")
		c.Create(owner, ofTeam("a", ""))
		c.Await(owner, "status.[observedGeneration,conditions.0.status]", `[1,"True"]`)
		versions, err := c.Resource(owner).Watch(t.Context(), metav1.ListOptions{ResourceVersion: c.Get(owner).Get("metadata.resourceVersion").Str})
		programs.Must(t, err)
		defer versions.Stop()
		c.Patch(owner, "spec: {broken: true}")
		c.Await(owner, "status.[observedGeneration,conditions.0.status]", `[2,"False"]`)
		<-versions.ResultChan() // the patch
		if next := (<-versions.ResultChan()).Object.(*unstructured.Unstructured); next.GetResourceVersion() != c.Get(owner).Get("metadata.resourceVersion").Str {
			t.Fatalf("the server has stored the status %v on the way", next.Object["status"])
		}

		c.Patch(owner, "spec: {ports: [{number: 80}]}")
		c.Await(owner, "status.ports", `[{"number":80}]`)
		const theirs = `[{"number":80,"theirs":"x"}]`
		c.Patch(owner, "status: {ports: "+theirs+"}", "status")
		c.Patch(owner, "spec: {ports: [{number: 443}]}")
		op.AwaitLog("refused: an element of status.ports has a key that the hook's struct lacks")
		c.Expect(owner, "status.[observedGeneration,ports]", "[3,"+theirs+"]")
	})
}

func TestObjectThatHasLeftTheSelectorCanBeDeleted(t *testing.T) {
	underBothOperators(t, func(t *testing.T, c *testcluster.Cluster) {
		op := keeperOperator(t, c).Start()
		c.Create(lot("left"), ofTeam("a", ""))
		c.Await(lot("left"), "metadata.finalizers", lotFinalizer)
		c.Create(lot("theirs"), "metadata: {finalizers: "+lotFinalizer+", annotations: {example.com/lot: other/installation}}")
		c.Create(lot("unmarked"), "metadata: {finalizers: "+lotFinalizer+"}")
		c.Create(lot("never"), ofTeam("b", ""))
		awaitReason(c, lot("left"), "Reconciled")
		c.Patch(lot("left"), "{metadata: {labels: {team: null}}, spec: {broken: true}}")
		op.AwaitRest(programs.Keeper)
		c.Expect(lot("left"), "status.observedGeneration", "1")

		for _, name := range []string{"theirs", "unmarked", "left"} {
			c.Delete(lot(name))
		}
		c.AwaitGone(lot("left"))
		c.AwaitGone(lot("unmarked"))
		op.AwaitLog("cleaned up after left")
		c.Expect(lot("theirs"), "metadata.finalizers", lotFinalizer)
		c.Expect(lot("never"), "[metadata.finalizers,status]", "[]")
		op.ExpectNoErrors()
	})
}

func TestWatchedPasswordReachesNoConditionAndNoLog(t *testing.T) {
	underBothOperators(t, func(t *testing.T, c *testcluster.Cluster) {
		source := testcluster.Secret("default", "source")
		c.Create(source, `stringData: {password: "Tr0ub4dor&3!horse"}`)
		op := keeperOperator(t, c).Start()
		c.Create(lot("a"), ofTeam("a", `filter: '.metadata.labels.a = "b" # a comment'`))
		c.Await(source, "metadata.labels.a", "b")
		for _, filter := range []string{".data.password + 1", "error(.data.password)", "halt_error", ".data", "., .", "del(.kind)"} {
			c.Patch(lot("a"), fmt.Sprintf("spec: {filter: %q}", filter))
			awaitReason(c, lot("a"), "Reconciled")
		}
		op.AwaitLog("refused: the filter fails")
		c.Patch(lot("a"), "spec: {filter: null, call: true}")
		c.Await(lot("a"), "status.conditions.0.message", "cannot get /login?password=***")

		// A panic holds up no other hook, and the Lot's own text is all that it quotes.
		c.Patch(lot("a"), `spec: {pattern: "("}`)
		op.AwaitLog("; stack: main.tend main.go:")
		op.AwaitLog(`"queue":"keeper"`)
		expectNoneIn(t, op.Log(), "Tr0ub4dor")
	})
}
