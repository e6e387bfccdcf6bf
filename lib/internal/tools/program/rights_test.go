package program

import (
	"slices"
	"testing"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/kube-client/fake"
	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
	dynamicfake "k8s.io/client-go/dynamic/fake"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
)

const (
	address = `apiVersion: v1, kind: Pod, namespace: a, name: p`
	pod     = `object: {apiVersion: v1, kind: Pod, metadata: {namespace: a, name: p}}`
)

func parse(t *testing.T, text string) Operation {
	t.Helper()
	operations, err := parseOperations([]byte("{operation: " + text + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return operations[0]
}

func writer(writes ...protocol.Permission) *Hook {
	return &Hook{Described: true, role: roleOf(protocol.Description{Writes: writes})}
}

func TestRequestsAreThoseOfTheOperatorsPatcher(t *testing.T) {
	cluster := fake.NewFakeCluster(fake.ClusterVersionV127)
	client := cluster.Client.Dynamic().(*dynamicfake.FakeDynamicClient)
	patcher := objectpatch.NewObjectPatcher(cluster.Client, log.NewNop())
	for _, text := range []string{
		"Create, " + pod,
		"CreateIfNotExists, " + pod,
		"CreateOrUpdate, " + pod,
		"JQPatch, jqFilter: '.spec = {}', " + address,
		"JQPatch, jqFilter: '.status = {}', subresource: status, " + address,
		"MergePatch, mergePatch: {status: {}}, subresource: status, " + address,
		"JSONPatch, jsonPatch: [{op: add, path: /spec, value: {}}], " + address,
		"Delete, " + address,
		"DeleteInBackground, " + address,
		"DeleteNonCascading, " + address,
	} {
		op := parse(t, text)
		client.ClearActions()
		if err := patcher.ExecuteOperation(objectpatch.NewFromOperationSpec(op.OperationSpec)); err != nil {
			t.Fatal(text, err)
		}
		var sent []request
		for _, action := range client.Actions() {
			sent = append(sent, request{action.GetVerb(), action.GetSubresource()})
		}
		if !slices.Equal(requests(op), sent) {
			t.Errorf("%s: the patcher sends %v, not %v", text, sent, requests(op))
		}
	}
}

func TestRoleAllowsOnlyWhatIsDeclared(t *testing.T) {
	const patch, patchStatus = "MergePatch, mergePatch: {a: 1}, " + address, "MergePatch, mergePatch: {a: 1}, subresource: /status, " + address
	for name, test := range map[string]struct {
		operation string
		declared  protocol.Permission
		allowed   bool
	}{
		"everywhere":           {patch, protocol.Permission{}, true},
		"exactly":              {patch, protocol.Permission{Namespaces: []string{"b", "a"}, Names: []string{"p"}}, true},
		"any verb":             {patch, protocol.Permission{Verbs: []string{"*"}}, true},
		"its subresource":      {patchStatus, protocol.Permission{Subresource: "status"}, true},
		"create has no name":   {"Create, " + pod, protocol.Permission{Verbs: []string{"create"}, Names: []string{"q"}}, true},
		"another verb":         {patch, protocol.Permission{Verbs: []string{"update"}}, false},
		"another namespace":    {patch, protocol.Permission{Namespaces: []string{"b"}}, false},
		"another name":         {patch, protocol.Permission{Names: []string{"q"}}, false},
		"another group":        {patch, protocol.Permission{APIVersion: "example.com/v1"}, false},
		"a wrong plural":       {patch, protocol.Permission{Resource: "podes"}, false},
		"only the subresource": {patch, protocol.Permission{Subresource: "status"}, false},
		"only the object":      {patchStatus, protocol.Permission{}, false},
	} {
		declared := test.declared
		declared.Kind = "Pod"
		if declared.APIVersion == "" {
			declared.APIVersion = "v1"
		}
		if declared.Verbs == nil {
			declared.Verbs = []string{"patch"}
		}
		if err := writer(declared).CheckRights(parse(t, test.operation), new(kube.Resolver)); (err == nil) != test.allowed {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestApprovalNeedsTheRightOnASigner(t *testing.T) {
	const version = "certificates.k8s.io/v1"
	op := parse(t, "MergePatch, mergePatch: {a: 1}, subresource: approval, apiVersion: "+version+", kind: CertificateSigningRequest, name: a")
	writes := []protocol.Permission{{APIVersion: version, Kind: "CertificateSigningRequest", Subresource: "approval", Verbs: []string{"patch"}}}
	for verb, allowed := range map[string]bool{"approve": true, "*": true, "sign": false} {
		h := writer(append(writes, protocol.Permission{APIVersion: version, Kind: "Signer", Verbs: []string{verb}})...)
		if err := h.CheckRights(op, new(kube.Resolver)); (err == nil) != allowed {
			t.Errorf("with %s on signers: %v", verb, err)
		}
	}
}
