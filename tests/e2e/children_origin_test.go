package e2e

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const controllers = "metadata.ownerReferences.#.uid"

func TestChildrenAreAdoptedOnlyByTheirOwner(t *testing.T) {
	underBothOperators(t, func(t *testing.T, c *testcluster.Cluster) {
		c.DefineKind(bundle(""), testcluster.AnySchema)
		wants := func(name string) string { return wanting(manifestOf(configMap(name), "data: {a: wanted}")) }
		uid := c.Create(bundle("migrated"), wants("migrated"))
		c.Create(configMap("migrated"), fmt.Sprintf(`{data: {a: old, theirs: x},
			metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Bundle, name: migrated, uid: %q, controller: true}]}}`, uid))
		c.Create(bundle("restored"), wants("shared"))
		op := bundleOperator(t, c, everySecond).Start()
		awaitReason(c, bundle("migrated"), "Reconciled")
		c.Expect(configMap("migrated"), "data", `{"a":"wanted","theirs":"x"}`)
		awaitReason(c, bundle("restored"), "Reconciled")

		// A restore brings the children first, and gives each owner a new uid. "early" is from an earlier release.
		op.Kill()
		c.Patch(configMap("shared"), "metadata: {ownerReferences: null}")
		c.Create(configMap("early-config"), "metadata: {labels: {hookset.io/owner: bundle}}")
		c.Patch(bundle("restored"), "metadata: {finalizers: null}")
		c.Delete(bundle("restored"))
		c.Create(bundle("thief"), wants("shared"))
		c.Create(bundle("other-thief"), wants("early-config"))
		op.Start()
		awaitReason(c, bundle("thief"), "NameTaken")
		awaitReason(c, bundle("other-thief"), "NameTaken")
		for owner, child := range map[string]string{"restored": "shared", "early": "early-config"} {
			uid := c.Create(bundle(owner), wants(child))
			awaitReason(c, bundle(owner), "Reconciled")
			c.Expect(configMap(child), controllers, list(uid))
		}
		op.AwaitRest(programs.Bundle)
		op.ExpectNoErrors()
	})
}

func TestKeepDeletesOnlyWhatItHasMade(t *testing.T) {
	underBothOperators(t, func(t *testing.T, c *testcluster.Cluster) {
		c.StartControllers()
		for _, name := range []string{"left-over", "wanted-again"} {
			c.Create(configMap(name), "metadata: {labels: {hookset.io/owner: keeper}}")
		}
		first := keeperOperator(t, c).Start()
		// This one has no name, as under an operator that the user has installed.
		second := testoperator.Shell(t, c, []string{programs.Keeper}, everySecond, "KEEPER_TEAM=b").With("HOOKSET_INSTALLATION=").Start()
		c.Create(lot("a"), ofTeam("a", "keeps: [of-a, wanted-again]"))
		c.Create(lot("b"), ofTeam("b", "keeps: [of-b]"))
		c.Create(lot("orphaning"), ofTeam("a", "data: {key: value}"))
		c.Await(configMap("orphaning"), "data", `{"key":"value"}`)
		c.Await(configMap("of-b"), "kind", "ConfigMap")
		c.Await(configMap("wanted-again"), `metadata.annotations.hookset\.io/origin`, "installation hookset/hookset")
		awaitReason(c, lot("orphaning"), "Reconciled")
		uids := func() (all []string) {
			for _, name := range []string{"left-over", "of-b", "orphaning"} {
				all = append(all, c.Get(configMap(name)).Get("metadata.uid").Str)
			}
			return all
		}
		before := uids()

		programs.Must(t, c.Resource(lot("")).Delete(t.Context(), "orphaning", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}))
		c.AwaitGone(lot("orphaning"))
		c.Patch(lot("a"), "spec: {keeps: []}")
		c.AwaitGone(configMap("of-a"))
		c.AwaitGone(configMap("wanted-again"))
		first.AwaitRest(programs.Keeper)
		second.AwaitRest(programs.Keeper)
		expectEqual(t, uids(), fmt.Sprint(before))
		c.Expect(configMap("left-over"), "kind", "ConfigMap")
		c.Expect(configMap("orphaning"), "[data.key,metadata.ownerReferences]", `["value"]`)
	})
}

// The test plays the controllers of Jobs and of their expiry.
func TestJobThatExpiresRunsOnce(t *testing.T) {
	underBothOperators(t, func(t *testing.T, c *testcluster.Cluster) {
		c.DefineKind(bundle(""), testcluster.AnySchema)
		op := bundleOperator(t, c, everySecond).Start()
		owner, migration := bundle("a"), inDefault("batch/v1", "Job", "a")
		wants := func(image string) string {
			return wanting(manifestOf(migration, `spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: a, image: "`+image+`"}]}}}`))
		}
		runAndExpire := func(status, reason string) {
			c.Await(migration, "kind", "Job")
			c.Patch(migration, `status: {startTime: "2030-01-01T00:00:00Z", `+status+`}`, "status")
			c.Await(migration, "spec.ttlSecondsAfterFinished", "0")
			programs.Must(t, c.Resource(migration).Delete(t.Context(), migration.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
			op.Kill()
			op.Start().AwaitRest(programs.Bundle)
			awaitReason(c, owner, reason)
			c.Expect(migration, "kind", "")
		}
		c.Create(owner, wants("migrate:1"))
		runAndExpire(`completionTime: "2030-01-01T00:00:01Z", conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]`, "Reconciled")
		c.Patch(owner, wants("migrate:2"))
		runAndExpire(`conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]`, "Failed")
		c.Patch(owner, wanting())
		c.Await(owner, "metadata.annotations", "")
	})
}

func TestDataStaysUntilItsSuccessorWorks(t *testing.T) {
	underBothOperators(t, func(t *testing.T, c *testcluster.Cluster) {
		c.DefineKind(bundle(""), testcluster.AnySchema)
		op := bundleOperator(t, c, everySecond, "BUNDLE_SECRETS=a").Start()
		owner, secret := bundle("a"), testcluster.Secret("default", "a")
		claim := func(name string) hook.Ref { return inDefault("v1", "PersistentVolumeClaim", name) }
		wants := func(secretType, claimName string) string {
			return wanting(manifestOf(secret, "type: "+secretType+", stringData: {key: working}"),
				manifestOf(claim(claimName), "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"))
		}
		c.Create(owner, wants("Opaque", "old"))
		c.Await(claim("old"), "status.phase", "Pending")
		c.Patch(claim("old"), "status: {phase: Bound}", "status")
		awaitReason(c, owner, "Reconciled")

		allow := c.RefuseCreation(secret)
		c.Patch(owner, wants("example.com/other", "new"))
		c.Await(claim("new"), "status.phase", "Pending")
		op.AwaitLog("ValidatingAdmissionPolicy")
		op.NextOperations(programs.Bundle)
		c.Expect(secret, "[type,data.key]", list("Opaque", base64Of("working")))
		c.Expect(claim("old"), "[status.phase,metadata.deletionTimestamp]", `["Bound"]`)

		allow()
		c.Patch(claim("new"), "status: {phase: Bound}", "status")
		c.Await(secret, "type", "example.com/other")
		testcluster.Eventually(t, "the old claim and the trial to be deleted", func() bool {
			return c.Get(claim("old")).Get("metadata.deletionTimestamp").Exists() && len(c.List(secret)) == 1
		})
	})
}
