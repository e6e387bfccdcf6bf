package process

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/tests/internal/programs"
)

func TestWebhookThatCrashesOrHangs(t *testing.T) {
	const pin = `"planted-line-one\n\tplanted-line-two\nplanted-line-three"`
	ask := func(t *testing.T, webhook, name, spec, failOpen string) (_ programs.Outcome, response gjson.Result) {
		dir := t.TempDir()
		path := programs.WriteFile(t, filepath.Join(dir, "response"), "")
		got := programs.Run{
			Context: `[{"binding":"validate.` + webhook + `.example.com","type":"Validating","review":{"request":{"operation":"CREATE","name":"` + name +
				`","object":{"spec":` + spec + `}}}}]`,
			Env: []string{"ADMISSION_RESPONSE_PATH=" + path, "FAIL_OPEN=" + failOpen, "HOOKSET_RECORD_DIR=" + dir},
		}.Do(t, programs.Hook(t, programs.Fragile))
		recordings, err := filepath.Glob(filepath.Join(dir, programs.Fragile, "*.json"))
		must(t, err)
		shown := got.Stdout + got.Stderr + programs.ReadFile(t, path)
		for _, recording := range recordings {
			shown += programs.ReadFile(t, recording)
		}
		if strings.Contains(shown, "planted") || len(recordings) > 1 || (got.Exit == 0 && len(recordings) == 0) {
			t.Errorf("%d recordings, and the text %.500s", len(recordings), shown)
		}
		return got, gjson.Parse(programs.ReadFile(t, path))
	}
	for name, c := range map[string]struct{ webhook, spec, cause string }{
		"goroutine": {"patient", `{"pin":` + pin + `}`, "panic: cannot use ***"},
		"fatal":     {"patient", `{"pin":` + pin + `}`, "cannot use ***"},
		"flood":     {"patient", `{"pin":` + pin + `}`, "stderr is withheld"},
		"exit":      {"patient", `{}`, "has exited without an answer"},
		"deep":      {"patient", strings.Repeat("[", 2000) + strings.Repeat("]", 2000), "1000"},
		"hang":      {"hasty", `{}`, "has not answered within 1s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			open, response := ask(t, c.webhook, name, c.spec, "true")
			equal(t, response.Get("[allowed,warnings.#]").Raw, "[true,1]")
			if !strings.Contains(open.OK(t), c.cause) {
				t.Errorf("the log lacks the cause: %s", open.Stdout)
			}
			closed, response := ask(t, c.webhook, name, c.spec, "false")
			if closed.Exit != 1 || response.Exists() || !strings.Contains(closed.Stderr, c.cause) || strings.Count(closed.Stderr, "\n") != 1 {
				t.Errorf("without FailOpen: %+v, %s", closed, response)
			}
		})
	}
	got, response := ask(t, "patient", "talk", `{"pin":`+pin+`}`, "true")
	equal(t, response.Get("[allowed,message]").Raw, `[false,"no Vase is allowed"]`)
	if want := "cannot use ***\n"; !strings.HasSuffix(got.Stderr, want) {
		t.Errorf("stderr is %q, want it to end in %q", got.Stderr, want)
	}
}

func TestPanicInAnotherGoroutinePrintsNoCredential(t *testing.T) {
	const vase = `{"apiVersion":"example.com/v1","kind":"Vase","metadata":{"name":"a"},"spec":{"pin":"planted-pin"}}`
	binary := programs.Hook(t, programs.Fragile)
	conversion := gjson.Get(programs.Exec(t, nil, binary, "--config").OK(t), "kubernetesCustomResourceConversion.0.name").Raw
	for _, context := range []string{
		`[{"binding":` + conversion + `,"type":"Conversion","fromVersion":"example.com/v1","toVersion":"example.com/v2","review":{"request":{"objects":[` + vase + `]}}}]`,
		`[{"binding":"fragile","type":"Group","snapshots":{"vases":[{"object":` + vase + `}]}}]`,
	} {
		response := programs.WriteFile(t, filepath.Join(t.TempDir(), "response"), "")
		got := programs.Run{Context: context, Env: []string{"CONVERSION_RESPONSE_PATH=" + response}}.Do(t, binary)
		if got.Exit != 1 || !strings.Contains(got.Stderr, "panic: cannot use ***") || strings.Contains(got.Stdout+got.Stderr, "planted") {
			t.Errorf("%+v", got)
		}
	}
}
