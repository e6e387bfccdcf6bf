package process

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
)

var updateDocs = flag.Bool("update-docs", false, "rewrite the generated parts of the manual")

// expectInManual checks the text between <!-- name --> and <!-- end --> on a page.
func expectInManual(t *testing.T, page, name, want string) {
	t.Helper()
	path, opener, closer := programs.Root(page), "<!-- "+name+" -->\n", "<!-- end -->"
	before, rest, _ := strings.Cut(programs.ReadFile(t, path), opener)
	got, after, found := strings.Cut(rest, closer)
	switch {
	case !found:
		t.Errorf("%s has no part %q", page, name)
	case *updateDocs:
		must(t, os.WriteFile(path, []byte(before+opener+want+closer+after), 0o644))
	case got != want:
		t.Errorf("part %q of %s is out of date; see docs/testing.md. It should read:\n%s", name, page, want)
	}
}

func TestSettingsTables(t *testing.T) {
	rows := func(name string) (own, common string) {
		var description hook.Description
		must(t, json.Unmarshal([]byte(programs.Exec(t, nil, programs.Hook(t, name), "--describe").OK(t)), &description))
		const header = "| Variable | Default | Meaning |\n|---|---|---|\n"
		own = header
		common = header
		table := &own
		for _, setting := range description.Settings {
			if setting.Name == "HOOKSET_OPERATOR" {
				table = &common
			}
			fallback := "none"
			if setting.Default != "" {
				fallback = "`" + setting.Default + "`"
			}
			*table += fmt.Sprintf("| `%s` | %s | %s |\n", setting.Name, fallback, setting.Help)
		}
		return own, common
	}
	for _, name := range programs.NodeManagerHooks {
		own, common := rows(name)
		expectInManual(t, "docs/hooks.md", name, own)
		expectInManual(t, "docs/hooks.md", "common", common)
	}
	for _, name := range programs.HooksOffByDefault {
		own, _ := rows(name)
		expectInManual(t, "docs/node-hooks.md", name, own)
	}
	own, _ := rows("seed-sync")
	expectInManual(t, "docs/seed-sync.md", "seed-sync", own)
}

// The end-to-end tests run the tutorial's commands.
func TestTemplatesAreShownAsTheyAre(t *testing.T) {
	show := func(page, name, template string, files ...string) {
		cmd := exec.Command(programs.Build(t, "cmd/hookctl"), "new", name, "--template="+template)
		cmd.Dir = t.TempDir()
		programs.Finish(t, cmd).OK(t)
		for _, file := range files {
			expectInManual(t, page, file, "```go\n"+programs.ReadFile(t, filepath.Join(cmd.Dir, "hooks", name, file))+"```\n")
		}
	}
	show("docs/writing-hooks.md", "label-nodes", "reconciler", "main.go", "main_test.go", "steps_test.go")
	show("docs/webhooks.md", "images", "webhook", "main.go")
	show("docs/tutorial.md", "website", "operator", "main.go")
}

func TestTimersPageShowsItsExample(t *testing.T) {
	for _, file := range []string{"main.go", "main_test.go"} {
		source := programs.ReadFile(t, programs.Root("docs/example/expire", file))
		expectInManual(t, "docs/timers.md", file, "```go\n"+source+"```\n")
		equal(t, strings.Count(source, "\n") <= 60, true)
	}
}

func TestDebuggingPageShowsRealOutput(t *testing.T) {
	programs.Hook(t, "set-provider-id")
	programs.Hook(t, "remove-csi-taints")
	bin := filepath.Dir(programs.Build(t, "cmd/hookctl"))
	for part, command := range map[string]string{
		"replay": "hookctl replay set-provider-id worker-7.json",
		"fix":    "hookctl replay set-provider-id worker-7.json --set HOOKSET_PROVIDER_ID_SELECTOR=node.deckhouse.io/type=Static",
		"run":    "hookctl demo --print-state | hookctl run remove-csi-taints --state -",
	} {
		cmd := exec.Command("sh", "-c", "exec 2>&1; "+command)
		cmd.Dir = programs.Root("docs/example")
		cmd.Env = []string{"PATH=" + bin}
		expectInManual(t, "docs/debugging.md", part, "```console\n$ "+command+"\n"+programs.Finish(t, cmd).Stdout+"```\n")
	}
}

func TestWebhooksPageShowsRealOutput(t *testing.T) {
	const command = "hookctl run ./hooks/images --state hooks/images/testdata/state.yaml --then apply=hooks/images/testdata/pods.yaml"
	// The template is built here under its own name, which spares the test a module of its own.
	cmd := exec.Command("sh", "-c", `exec 2>&1; hookctl new my-hook --template webhook >/dev/null; ln -s my-hook hooks/images; `+strings.Replace(command, "./hooks/images", `"$0"`, 1),
		programs.Build(t, "lib/internal/tools/scaffold/webhook"))
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"PATH=" + filepath.Dir(programs.Build(t, "cmd/hookctl")) + ":" + os.Getenv("PATH")}
	printed := programs.Finish(t, cmd).OK(t)
	expectInManual(t, "docs/webhooks.md", "run", "```console\n$ "+command+"\n"+strings.ReplaceAll(printed, "my-hook", "images")+"```\n")
}
