package testcluster

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/hook"
)

// Freeze makes an admission policy refuse every update of an existing object, until thaw is called.
func (c *Cluster) Freeze(ref hook.Ref) (thaw func()) {
	c.t.Helper()
	return c.deny(ref, "UPDATE", fmt.Sprintf("object.metadata.name != '%s'", ref.Name), func() error { return c.updateInDryRun(ref) })
}

func (c *Cluster) updateInDryRun(ref hook.Ref) error {
	_, err := c.Resource(ref).Patch(c.t.Context(), ref.Name, types.MergePatchType, []byte(`{"metadata":{"labels":{"probe":""}}}`),
		metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

// HoldUpdates makes each update of an existing object wait, in an admission webhook, until wait has returned.
// The context ends when the API server gives up on the update.
func (c *Cluster) HoldUpdates(ref hook.Ref, wait func(ctx context.Context, request gjson.Result)) {
	c.t.Helper()
	c.admitUpdates(ref, "ValidatingWebhookConfiguration", func(ctx context.Context, request gjson.Result) string {
		wait(ctx, request)
		return ""
	})
}

// RewriteUpdates makes a mutating webhook apply a JSON patch to each update of an existing object, unless the patch is empty.
func (c *Cluster) RewriteUpdates(ref hook.Ref, patch func() string) {
	c.t.Helper()
	c.admitUpdates(ref, "MutatingWebhookConfiguration", func(context.Context, gjson.Result) string { return patch() })
}

func (c *Cluster) admitUpdates(ref hook.Ref, kind string, patchFor func(ctx context.Context, request gjson.Result) string) {
	c.t.Helper()
	var inForce atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := gjson.GetBytes(body, "request")
		inForce.Store(true)
		response := admissionv1.AdmissionResponse{UID: types.UID(request.Get("uid").Str), Allowed: true}
		if !request.Get("dryRun").Bool() {
			response.Patch = []byte(patchFor(r.Context(), request))
		}
		if len(response.Patch) > 0 {
			response.PatchType = new(admissionv1.PatchTypeJSONPatch)
		}
		_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Response: &response})
	}))
	c.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	resource := resourceOf(ref)
	c.Create(hook.Ref{APIVersion: "admissionregistration.k8s.io/v1", Kind: kind, Name: "hold"}, fmt.Sprintf(`webhooks:
- {name: hold.example.com, admissionReviewVersions: [v1], sideEffects: None, timeoutSeconds: 30, clientConfig: {url: %q, caBundle: %s},
   rules: [{apiGroups: [%q], apiVersions: [%s], operations: [UPDATE], resources: [%s]}], matchConditions: [{name: one, expression: "request.name == '%s'"}]}`,
		server.URL, base64.StdEncoding.EncodeToString(encodeCertificate(server.Certificate().Raw)), resource.Group, resource.Version, resource.Resource, ref.Name))
	Eventually(c.t, "the webhook to take effect", func() bool { return c.updateInDryRun(ref) == nil && inForce.Load() })
}

// RefuseCreation makes an admission policy refuse every new object of ref's kind, until allow is called.
func (c *Cluster) RefuseCreation(ref hook.Ref) (allow func()) {
	c.t.Helper()
	return c.deny(ref, "CREATE", "false", func() error { return c.createInDryRun(ref) })
}

func (c *Cluster) deny(ref hook.Ref, operation, unless string, probe func() error) (allow func()) {
	c.t.Helper()
	resource := resourceOf(ref)
	policy := hook.Ref{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingAdmissionPolicy", Name: "deny-" + rand.String(8)}
	binding := policy
	binding.Kind += "Binding"
	c.Create(policy, fmt.Sprintf(`spec:
  matchConstraints: {resourceRules: [{apiGroups: [%q], apiVersions: [%s], operations: [%s], resources: [%s]}]}
  validations: [{expression: %q}]`, resource.Group, resource.Version, operation, resource.Resource, unless))
	c.Create(binding, `spec: {policyName: `+policy.Name+`, validationActions: [Deny]}`)
	Eventually(c.t, "the policy to take effect", func() bool { return strings.Contains(fmt.Sprint(probe()), policy.Name) })
	return func() { c.Delete(binding) }
}

// ExhaustQuota makes a quota refuse every new custom resource of ref's kind and namespace.
func (c *Cluster) ExhaustQuota(ref hook.Ref) {
	c.t.Helper()
	quota := hook.Ref{APIVersion: "v1", Kind: "ResourceQuota", Namespace: ref.Namespace, Name: "exhausted"}
	none := fmt.Sprintf(`{count/%s: "0"}`, resourceOf(ref).GroupResource())
	c.Create(quota, "spec: {hard: "+none+"}")
	c.Patch(quota, "status: {hard: "+none+", used: "+none+"}", "status") // no controller runs here
	Eventually(c.t, "the quota to take effect", func() bool { return strings.Contains(fmt.Sprint(c.createInDryRun(ref)), "exceeded quota") })
}

// createInDryRun makes an object that is valid as an Event too, since validation precedes admission.
func (c *Cluster) createInDryRun(ref hook.Ref) error {
	ref.Name = "probe"
	probe, err := Object(ref, "involvedObject: {namespace: "+ref.Namespace+"}")
	if err == nil {
		_, err = c.Resource(ref).Create(c.t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	}
	return err
}
