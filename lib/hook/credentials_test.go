package hook

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

var apiToken = Setting{Name: "API_TOKEN", Secret: true}

func expectNothingPlanted(t *testing.T, got outcome) {
	t.Helper()
	if printed := got.stdout + got.stderr; strings.Contains(printed, "planted") || !strings.Contains(printed, mask) {
		t.Fatalf("want the credential masked in:\n%s", printed)
	}
}

func TestSecretSettingReachesNoLogAndNoRecording(t *testing.T) {
	for _, value := range []string{"planted-token", " planted-token\n", `planted "a"&b=<c>/é\`, "planted-line-1\nplanted-line-2"} {
		clean := strings.TrimSpace(value)
		spellings := fmt.Sprintf("%s %q %s Basic %s", clean, clean, url.QueryEscape(clean), base64Of("user:"+clean))
		for _, end := range []func() error{
			func() error { return nil },
			func() error { return errors.New(spellings) },
			func() error { panic(spellings) },
		} {
			job := Job{Watches: []Watch{widgets}, Run: func(in *Input, out *Output) error {
				in.Log.Info("calling", "with", spellings)
				for widget := range in.Snapshot(widgets) {
					err := out.Attempt(widget, func() error { return errors.New(spellings) })
					equal(t, err.Error(), strings.ReplaceAll(err.Error(), "planted", ""))
					out.Update(widget, Set(color, clean))
				}
				return end()
			}}
			got, recorded := trial{job: job, context: oneWidget, settings: []Setting{apiToken}, env: map[string]string{apiToken.Name: value}}.record(t)
			expectNothingPlanted(t, got)
			if token := recorded.Get("settings.API_TOKEN").Str; !strings.HasPrefix(token, Redacted) {
				t.Fatalf("%q is recorded as %q, want the prefix %q", value, token, Redacted)
			}
			equal(t, recorded.Get("[formatVersion,backoff.0.type,backoff.0.name,backoff.0.tries]").Raw, `[4,"attempt","a",1]`)
		}
	}
}

func TestSecretSettingStaysOutOfTheDescription(t *testing.T) {
	job := resizeAll
	job.Off = "planted-token is not valid"
	run := trial{job: job, settings: []Setting{apiToken}, env: map[string]string{apiToken.Name: "planted-token"}, args: []string{"--describe"}}
	expectNothingPlanted(t, run.run(t).ok(t))

	run.settings = []Setting{{Name: apiToken.Name, Secret: true, Default: "x"}}
	run.run(t).failedWith(t, "API_TOKEN is Secret, and so can have no Default")
}

func TestBadSecretSettingIsNotQuoted(t *testing.T) {
	_, err := Parse(Settings{values: map[string]string{apiToken.Name: "12x"}}, apiToken, strconv.Atoi)
	if !strings.HasPrefix(err.Error(), "bad setting API_TOKEN;") {
		t.Fatalf("the error does not start with the setting: %v", err)
	}
	lacks(t, err.Error(), "12x")
}

func TestMutateCannotWriteASecretSetting(t *testing.T) {
	token := Setting{Name: "TOKEN", Secret: true}
	for _, change := range []Change{Set(color, "Bearer planted-token"), Set(size, []string{base64Of("planted-token")}), Set(Field("spec", "planted-token"), 1)} {
		tr := asked(mutating(func(m *Mutation) { m.Change(change) }), smallWidget, "")
		tr.settings, tr.env = []Setting{token}, map[string]string{token.Name: "planted-token"}
		got := tr.run(t)
		got.failedWith(t, "the operator would log")
		lacks(t, got.stdout+got.stderr, "planted")
	}
}
