// Command my-hook keeps a Deployment and a Service for each Website.
package main

import (
	_ "embed"

	"github.com/hookset/hookset/lib/hook"
)

//go:embed crd.yaml
var crd string

var websites = hook.Watch{
	Name: "websites", APIVersion: "my-hook.example.com/v1", Kind: "Website", CRD: crd, Fields: hook.FieldsOf[Website](),
}.WithConditions().WithChildren(
	hook.Watch{Name: "deployments", APIVersion: "apps/v1", Kind: "Deployment"},
	hook.Watch{Name: "services", APIVersion: "v1", Kind: "Service"},
)

func main() {
	hook.Main(hook.Hook{Name: "my-hook", Summary: "Keeps a Deployment and a Service for each Website.", Setup: setup})
}

func setup(hook.Settings) (hook.Job, error) {
	return hook.Job{Watches: []hook.Watch{websites}, Run: func(in *hook.Input, out *hook.Output) error {
		hook.Reconcile(in, out, websites, reconcile)
		return nil
	}}, nil
}

type object = map[string]any

func reconcile(owner hook.Object, out *hook.Output) error {
	site, err := hook.Decode[Website](owner)
	if err != nil {
		return err
	}
	labels := object{"my-hook.example.com/website": owner.Name()}
	container := object{"name": "web", "image": site.Spec.Image, "ports": []object{{"name": "http", "containerPort": 80}}}
	pod := object{"metadata": object{"labels": labels}, "spec": object{"containers": []object{container}}}
	deployment := object{"replicas": site.Spec.Replicas, "selector": object{"matchLabels": labels}, "template": pod}
	service := object{"selector": labels, "ports": []object{{"name": "http", "port": 80, "targetPort": "http"}}}
	out.SetCondition(owner, hook.Own(out, owner,
		object{"apiVersion": "apps/v1", "kind": "Deployment", "spec": deployment},
		object{"apiVersion": "v1", "kind": "Service", "spec": service}))
	return nil
}
