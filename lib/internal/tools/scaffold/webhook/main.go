// Command my-hook keeps the Pods of some namespaces to one registry, and gives their containers a memory request.
package main

import (
	"strings"

	"github.com/hookset/hookset/lib/hook"
)

var (
	registrySetting = hook.Setting{Name: "REGISTRY", Default: "registry.example.com", Help: "where all images must come from"}

	containers     = hook.Field("spec", "containers").Each("name", "image")
	initContainers = hook.Field("spec", "initContainers").Each("name", "image")
	debuggers      = hook.Field("spec", "ephemeralContainers").Each("name", "image")
	memory         = hook.Field("resources", "requests", "memory") // of one container
)

func main() {
	hook.Main(hook.Hook{
		Name:     "my-hook",
		Summary:  "Keeps Pods to one registry, and gives their containers a memory request.",
		Settings: []hook.Setting{registrySetting},
		Tunable:  []hook.Setting{registrySetting},
		Setup:    setup,
	})
}

func setup(settings hook.Settings) (hook.Job, error) {
	registry := strings.TrimSuffix(settings.Get(registrySetting), "/") + "/"
	return hook.Job{Webhooks: []hook.Webhook{hook.Admission{
		Name: "my-hook.example.com",
		Rules: []hook.Rule{
			{APIVersion: "v1", Kind: "Pod"},
			{APIVersion: "v1", Kind: "Pod", Subresource: "ephemeralcontainers"}, // kubectl debug
		},
		NamespaceSelector: []hook.LabelRule{{Key: "example.com/my-hook", Operator: "Exists"}},
		Fields:            hook.Fields{containers, initContainers, debuggers},
		Mutate:            requestMemory,
		Validate: func(_ *hook.Input, request hook.Request, verdict *hook.Verdict) error {
			checkImages(request, registry, verdict)
			return nil
		},
	}}}, nil
}

func requestMemory(_ *hook.Input, request hook.Request, pod *hook.Mutation) error {
	for _, container := range pod.Elements(containers) {
		// An update cannot change a Pod's resources.
		if request.Operation == hook.OpCreate && !container.Get(memory).Exists() {
			container.Change(hook.Set(memory, "64Mi"))
		}
	}
	return nil
}

// checkImages passes the images that a Pod has already, so that a Pod from before the rule can still be updated.
func checkImages(request hook.Request, registry string, verdict *hook.Verdict) {
	for _, list := range (hook.Fields{initContainers, containers, debuggers}) {
		had := map[string]bool{}
		for container := range request.OldObject.List(list) {
			had[container.Get("image").Str] = true
		}
		for container := range request.Object.List(list) {
			name, image := container.Get("name").Str, container.Get("image").Str
			switch {
			case had[image]:
			case !strings.HasPrefix(image, registry):
				verdict.Deny("container " + name + " must have an image from " + registry)
			case strings.HasSuffix(image, ":latest"):
				verdict.Warn("container " + name + " has the tag latest")
			}
		}
	}
}
