package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

func refusalsOf(c *testcluster.Cluster) (refusals []gjson.Result) {
	for _, event := range c.List(inDefault("v1", "Event", "")) {
		if event.Get("reason").Str == "WriteRefused" {
			refusals = append(refusals, event)
		}
	}
	return refusals
}

func awaitRefusals(t *testing.T, c *testcluster.Cluster, count int) []gjson.Result {
	t.Helper()
	testcluster.Eventually(t, fmt.Sprint(count, " Events"), func() bool { return len(refusalsOf(c)) >= count })
	return refusalsOf(c)
}

func TestHooksetOperatorTellsOfARefusedWriteOnce(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	uid := c.Create(node("frozen"), "{}")
	thaw := c.Freeze(node("frozen"))
	op := testoperator.Shell(t, c, []string{setProviderID}, everySecond).Start()
	op.AwaitRuns(setProviderID, 4)
	refusals := awaitRefusals(t, c, 1)
	expectEqual(t, len(refusals), "1")
	expectEqual(t, refusals[0].Get("[type,count,involvedObject.uid]"), `["Warning",1,"`+uid+`"]`)
	expectAllIn(t, c.Kubectl("", "describe", "node", "frozen").OK(t), "refused a JQPatch of Node frozen from the hook set-provider-id", "ValidatingAdmissionPolicy")
	thaw()
	c.Await(node("frozen"), providerID, "static://")
}

func TestHooksetOperatorEventsNameTheOwnerAndQuoteNoSecret(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	const stored, sent = "planted-stored-value", "planted-sent-value"
	c := start(t)
	uid := c.Create(node("owner"), "{}")
	c.Create(testcluster.Secret("default", "token"), "stringData: {a: "+stored+"}")
	op := startWriter(t, c, c.AdminKubeconfig, "", "{apiVersion: v1, kind: Node, allowFailure: true}")
	op.ask(`{operation: Create, object: {apiVersion: v1, kind: Service, spec: {ports: [{port: 99999}]},
  metadata: {name: child, namespace: default, ownerReferences: [{apiVersion: v1, kind: Node, name: owner, uid: ` + uid + `}]}}}`)
	first := awaitRefusals(t, c, 1)[0]
	expectEqual(t, first.Get("involvedObject.[kind,namespace,name,uid]"), `["Node","owner","`+uid+`"]`)
	expectAllIn(t, first.Get("message").Str, "refused a Create of Service child", "must be between 1 and 65535")

	// The server quotes the whole patched object if a field has the wrong type, and jq quotes the value at which it fails.
	op.ask(`{operation: MergePatch, kind: secrets, namespace: default, name: token, mergePatch: {stringData: {b: `+sent+`}, immutable: wrong}}`,
		jqPatch("Secret", "token", `.metadata.labels.a = (.data.a | @base64d) + "!"`), jqPatch("Secret", "token", `.data.a | @base64d | error`),
		`{operation: CreateOrUpdate, object: "{apiVersion: v1, kind: Secret, type: kubernetes.io/tls, metadata: {name: tls, namespace: default}, stringData: {a: `+sent+`}}"}`)
	events := fmt.Sprint(awaitRefusals(t, c, 4))
	expectAllIn(t, events, "a MergePatch of Secret token", "metadata.labels: Invalid value", "data[tls.crt]: Required value", "the rest is withheld")
	op.AwaitRefusals(1 + 4)
	expectNoneIn(t, events+op.Log(), stored, sent)

	// Another kind may hold a credential too. Its Events keep all but the values.
	const copied = "planted-copied-value"
	c.Create(configMap("settings"), "data: {a: "+copied+"}")
	op.ask(`{operation: MergePatch, kind: cm, namespace: default, name: settings, mergePatch: {immutable: wrong}}`,
		jqPatch("cm", "settings", `.metadata.labels.a = .data.a + "\"!"`),
		`{operation: Create, object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: default},
  spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: `+copied+`}}}}}}`)
	events = fmt.Sprint(awaitRefusals(t, c, 7))
	expectAllIn(t, events, "cannot unmarshal string", "metadata.labels: Invalid value: a valid label must", "does not match template")
	op.AwaitRefusals(1 + 4 + 3)
	expectNoneIn(t, events, copied)

	var many []string
	for i := range 200 {
		many = append(many, fmt.Sprintf(`{operation: Create, object: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: Wrong-%d}}}`, i))
	}
	op.ask(many...)
	op.AwaitRefusals(1 + 4 + 3 + 200)
	op.ask()
	if count := len(awaitRefusals(t, c, 25)); count > 100 || strings.Count(op.Log(), "Wrong-") < 200 {
		t.Errorf("200 refusals gave %d Events, or are not all in the log", count)
	}
}
