package process

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookset/hookset/tests/internal/manual"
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
		t.Errorf("part %q of %s is out of date; see docs/project/testing.md. It should read:\n%s", name, page, want)
	}
}

// newHook returns the folder in which hookctl new has run.
func newHook(t *testing.T, name, template string) string {
	cmd := exec.Command(programs.Build(t, "cmd/hookctl"), "new", name, "--template="+template)
	cmd.Dir = t.TempDir()
	programs.Finish(t, cmd).OK(t)
	return cmd.Dir
}

func goBlock(source string) string { return "```go\n" + source + "```\n" }

func TestTemplatesAreShownAsTheyAre(t *testing.T) {
	source := func(name, template, file string) string {
		return programs.ReadFile(t, filepath.Join(newHook(t, name, template), "hooks", name, file))
	}
	expectInManual(t, "docs/guides/write-a-hook.md", "main.go", goBlock(source("label-nodes", "reconciler", "main.go")))
	expectInManual(t, "docs/guides/test-a-hook.md", "steps_test.go", goBlock(source("label-nodes", "reconciler", "steps_test.go")))
	expectInManual(t, "docs/guides/admission.md", "main.go", goBlock(source("images", "webhook", "main.go")))
	expectInManual(t, "docs/guides/children.md", "types.go", goBlock(source("website", "operator", "types.go")))
	expectInManual(t, "docs/start/tutorial.md", "main.go", goBlock(source("website", "operator", "main.go")))
}

func TestTimersPageShowsItsExample(t *testing.T) {
	source := programs.ReadFile(t, programs.Root("docs/example/expire/main.go"))
	expectInManual(t, "docs/guides/timers.md", "main.go", goBlock(source))
}

// The end-to-end tests run the hook that has these lines.
func TestPasswordRecipeIsFromATestedHook(t *testing.T) {
	_, recipe, _ := strings.Cut(programs.ReadFile(t, programs.Root("tests/internal/buckets/main.go")), "\tpassword := ")
	lines := strings.SplitAfter(strings.ReplaceAll(recipe, "\t", ""), "\n")
	expectInManual(t, "docs/guides/children.md", "password", goBlock("password := "+lines[0]+lines[1]))
}

// runInShell returns stdout and stderr together, as a reader sees them. The folder bin comes first on PATH.
func runInShell(t *testing.T, dir, bin, commands string, env ...string) programs.Result {
	t.Helper()
	cmd := exec.Command("sh", "-ec", "exec 2>&1\n"+commands)
	cmd.Dir = dir
	cmd.Env = append(append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH")), env...)
	return programs.Finish(t, cmd)
}

// binWith returns a folder that has hookctl and the given hooks.
func binWith(t *testing.T, hooks ...string) string {
	for _, name := range hooks {
		programs.Hook(t, name)
	}
	return filepath.Dir(programs.Build(t, "cmd/hookctl"))
}

// The end-to-end tests follow the other start pages.
func TestConceptsPageAsWritten(t *testing.T) {
	programs.ReadSources(t)
	bin := t.TempDir()
	for _, block := range manual.Blocks(t, "docs/start/concepts.md") {
		printed := runInShell(t, programs.Root(), bin, block.Text, "GOBIN="+bin).OK(t)
		// A first go install says what it downloads.
		if !strings.Contains(block.Text, "go install") {
			block.ExpectOutput(t, printed)
		}
	}
	equal(t, runInShell(t, bin, bin, "command -v hookctl").OK(t), filepath.Join(bin, "hookctl")+"\n")
}

func TestReadmeShowsTheDemo(t *testing.T) {
	demo := manual.Blocks(t, "README.md")[0]
	equal(t, demo.Text, "go run ./cmd/hookctl demo\n")
	demo.ExpectOutput(t, runInShell(t, t.TempDir(), binWith(t, programs.AllHooks...), "hookctl demo").OK(t))
}

func TestGuidesShowRealOutput(t *testing.T) {
	bin := binWith(t, "set-provider-id", "remove-csi-taints")
	// The template is built here under its own name, which spares the test a module of its own.
	webhook := newHook(t, "my-hook", "webhook")
	must(t, os.Symlink("my-hook", filepath.Join(webhook, "hooks", "images")))
	built := programs.Build(t, "lib/internal/tools/scaffold/webhook")

	checked := 0
	for page, dir := range map[string]string{
		"docs/guides/replay.md": programs.Root("docs/example"), "docs/guides/run-locally.md": t.TempDir(), "docs/guides/admission.md": webhook,
	} {
		for _, block := range manual.Blocks(t, page) {
			if block.Output != "" {
				printed := runInShell(t, dir, bin, strings.Replace(block.Text, "./hooks/images", `"$HOOK"`, 1), "HOOK="+built).Stdout
				block.ExpectOutput(t, strings.ReplaceAll(printed, "my-hook", "images"))
				checked++
			}
		}
	}
	equal(t, checked, 4)
}
