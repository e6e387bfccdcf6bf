// Command fragile is a user's webhook that ends in the way that a Vase's name says.
package main

import (
	"log"
	"os"
	"strings"
	"time"

	"github.com/hookset/hookset/lib/hook"
)

var (
	openSetting = hook.Setting{Name: "FAIL_OPEN", Default: "true", Help: "true or false"}

	pin = hook.Field("spec", "pin")
)

func main() {
	hook.Main(hook.Hook{Name: "fragile", Settings: []hook.Setting{openSetting}, Setup: func(settings hook.Settings) (hook.Job, error) {
		patient := hook.Admission{
			Name: "patient.example.com", Rules: []hook.Rule{{APIVersion: "example.com/v1", Kind: "Vase"}}, Timeout: 30 * time.Second,
			Fields: hook.Fields{pin}, Sensitive: hook.Fields{pin}, FailOpen: settings.Get(openSetting) == "true", Validate: validate,
		}
		hasty := hook.Admission{
			Name: "hasty.example.com", Rules: []hook.Rule{{APIVersion: "v1", Kind: "ConfigMap"}}, Timeout: time.Second,
			FailOpen: patient.FailOpen, Validate: func(*hook.Input, hook.Request, *hook.Verdict) error {
				time.Sleep(time.Hour)
				return nil
			},
		}
		return hook.Job{Webhooks: []hook.Webhook{patient, hasty}}, nil
	}})
}

func validate(_ *hook.Input, request hook.Request, verdict *hook.Verdict) error {
	complaint := "cannot use " + request.Object.Text(pin)
	switch request.Name {
	case "goroutine":
		go panic(complaint)
		time.Sleep(time.Hour)
	case "fatal":
		log.Fatal(complaint)
	case "exit":
		os.Exit(0)
	case "flood":
		log.Fatal(strings.Repeat(complaint, 100_000))
	case "talk":
		log.Print(complaint)
	}
	verdict.Deny("no Vase is allowed")
	return nil
}
