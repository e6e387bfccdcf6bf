// Command crontabs makes the decision of shell-operator's example 204 on the library.
package main

import (
	"strings"

	"github.com/hookset/hookset/lib/hook"
)

var image = hook.Field("spec", "image")

func main() {
	hook.Main(hook.Hook{Name: "crontabs", Summary: "Keeps CronTabs to one registry.", Setup: func(hook.Settings) (hook.Job, error) {
		return hook.Job{Webhooks: []hook.Webhook{hook.Admission{
			Name: "crontabs.example.com", Namespaces: []string{"go"}, Fields: hook.Fields{image},
			Rules: []hook.Rule{{APIVersion: "stable.example.com/v1", Kind: "CronTab"}},
			Validate: func(_ *hook.Input, request hook.Request, verdict *hook.Verdict) error {
				if !strings.HasPrefix(request.Object.Text(image), "repo.example.com") {
					verdict.Deny("the image must be from repo.example.com")
				}
				return nil
			},
		}}}, nil
	}})
}
