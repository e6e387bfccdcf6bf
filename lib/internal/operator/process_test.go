package operator

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/shell-operator/pkg/executor"
	"github.com/flant/shell-operator/pkg/hook"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

// entriesOf leaves out what differs from run to run.
func entriesOf(t *testing.T, logged string) (entries []string) {
	for line := range strings.Lines(logged) {
		var entry map[string]any
		tooltest.Must(t, json.Unmarshal([]byte(line), &entry))
		delete(entry, "time")
		delete(entry, "stacktrace")
		text, _ := json.Marshal(entry)
		entries = append(entries, string(text))
	}
	return entries
}

func runScript(t *testing.T, body string, isStock bool) (entries []string, _ error) {
	var logged strings.Builder
	path, labels := tooltest.Write(t, "hook", "#!/bin/sh\n"+body), map[string]string{"hook": "a"}
	h := hook.NewHook("a", path, false, false, "proxyJsonLog", log.NewLogger(log.WithOutput(&logged)))
	var err error
	if isStock {
		_, err = executor.NewExecutor("", path, nil, nil).WithLogger(h.Logger.Named("executor")).RunAndLogLines(t.Context(), labels)
	} else {
		_, err = runProcess(t.Context(), h, nil, labels)
	}
	return entriesOf(t, logged.String()), err
}

func TestOutputIsLoggedAsByTheStockOperator(t *testing.T) {
	long := strings.Repeat("x", maxLogged+1)
	for _, body := range []string{
		`printf 'plain\r\n\n  indented\n[1]\nno end'`, "echo " + long, `echo '{"a":"` + long + `"}'`, "echo cause >&2; exit 3", "exit 3",
		`printf '{"level":"warn","msg":"m","time":"t","n":1,"o":{"a":[]}}\n{"level":"debug"}\n{"level":1}\n'`,
		`printf '{\n  "msg": "on several lines",\n  "a": [\n    {\n    }\n  ]\n}\nafter\n'`,
	} {
		want, wantErr := runScript(t, body, true)
		got, err := runScript(t, body, false)
		if !slices.Equal(got, want) || (err == nil) != (wantErr == nil) || err != nil && err.Error() != wantErr.Error() {
			t.Errorf("%.100s gives %.300q and %v, and not %.300q and %v", body, got, err, want, wantErr)
		}
	}
}

// The stock operator loses these lines.
func TestOutputThatOnlyLooksLikeJSONIsLogged(t *testing.T) {
	got, err := runScript(t, `printf '{broken\nnext\n{"msg":'; sleep 0.05; printf '"in two writes"}\n{last'`, false)
	tooltest.Must(t, err)
	tooltest.Equal(t, len(got), "4")
	tooltest.Contains(t, got, `"msg":"{broken"`, `"msg":"next"`, `"msg":"in two writes"`, `"msg":"{last"`)
}
