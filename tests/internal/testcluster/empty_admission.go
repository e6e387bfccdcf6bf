package testcluster

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/hookset/hookset/lib/hook"
)

const (
	markerRule    = `{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [podtemplates]}`
	markerWebhook = `webhooks: [{name: NAME.example.com, admissionReviewVersions: [v1], sideEffects: None, rules: [` + markerRule + `],
  clientConfig: {service: {namespace: default, name: missing}}, matchConditions: [{name: a, expression: "request.name == 'NAME'"}]}]`
)

// markers have the content of their objects by kind. Each refuses only a PodTemplate of its own NAME.
var markers = []map[string]string{
	{"MutatingWebhookConfiguration": markerWebhook},
	{"ValidatingWebhookConfiguration": markerWebhook},
	{
		"ValidatingAdmissionPolicy":        `spec: {matchConstraints: {resourceRules: [` + markerRule + `]}, validations: [{expression: "request.name != 'NAME'"}]}`,
		"ValidatingAdmissionPolicyBinding": `spec: {policyName: NAME, validationActions: [Deny]}`,
	},
}

// awaitAdmission returns when the webhooks and policies that have been deleted are out of force.
// The API server takes changes to each kind in order, so that is when a later one is in force.
func (s *server) awaitAdmission(ctx context.Context) error {
	create := func(ref hook.Ref, rest string, dryRun ...string) error {
		object, err := Object(ref, rest)
		if err == nil {
			_, err = s.client.Resource(resourceOf(ref)).Namespace(ref.Namespace).Create(ctx, object, metav1.CreateOptions{DryRun: dryRun})
		}
		return err
	}
	for _, marker := range markers {
		probe := hook.Ref{APIVersion: "v1", Kind: "PodTemplate", Namespace: "default", Name: "marker-" + rand.String(8)}
		var refs []hook.Ref
		for kind, rest := range marker {
			ref := hook.Ref{APIVersion: "admissionregistration.k8s.io/v1", Kind: kind, Name: probe.Name}
			if err := create(ref, strings.ReplaceAll(rest, "NAME", probe.Name)); err != nil {
				return err
			}
			refs = append(refs, ref)
		}
		// The probe's own name is in some other errors, but not with these words.
		isMarkers := regexp.MustCompile(`(webhook "|binding ')` + probe.Name)
		err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
			return isMarkers.MatchString(fmt.Sprint(create(probe, "template: {spec: {containers: [{name: a, image: a}]}}", metav1.DryRunAll))), nil
		})
		for _, ref := range refs {
			err = errors.Join(err, s.client.Resource(resourceOf(ref)).Delete(ctx, ref.Name, metav1.DeleteOptions{}))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
