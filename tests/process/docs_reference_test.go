package process

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
)

func tableHead(columns ...string) string {
	return tableRow(columns...) + strings.Repeat("|---", len(columns)) + "|\n"
}

func tableRow(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func code(text string) string { return "`" + text + "`" }

func settingsTable(settings []hook.Setting) string {
	table := tableHead("Variable", "Default", "Meaning")
	for _, setting := range settings {
		fallback := "none"
		if setting.Default != "" {
			fallback = code(setting.Default)
		}
		table += tableRow(code(setting.Name), fallback, setting.Help)
	}
	return table
}

// allOn gives each hook all the watches and writes that it can have.
var allOn = append([]string{"HOOKSET_EVENTS=true", "HOOKSET_GATE_CSI_DRIVERS=disk.example.com"}, programs.TurnOn...)

// A description has what the manual shows of a hook's --describe.
type description struct {
	Name, Summary, Queue string
	Settings             []hook.Setting
	Watches, Writes      []hook.Permission
}

// describe returns a hook's description, with its own settings apart from those that every hook has.
func describe(t *testing.T, name string) (description description, own, common []hook.Setting) {
	must(t, json.Unmarshal([]byte(programs.Exec(t, allOn, programs.Hook(t, name), "--describe").OK(t)), &description))
	first := slices.IndexFunc(description.Settings, func(setting hook.Setting) bool { return setting.Name == "HOOKSET_OPERATOR" })
	return description, description.Settings[:first], description.Settings[first:]
}

// kindsOf leaves out Signer, which is only a name in RBAC.
func kindsOf(permissions []hook.Permission) string {
	var kinds []string
	for _, permission := range permissions {
		if !slices.Contains(kinds, permission.Kind) && permission.Kind != "Signer" {
			kinds = append(kinds, permission.Kind)
		}
	}
	return strings.Join(kinds, ", ")
}

func overview(t *testing.T, description description) string {
	config := gjson.Parse(programs.Exec(t, append([]string{"HOOKSET_OPERATOR=addon-operator"}, allOn...), programs.Hook(t, description.Name), "--config").OK(t))
	text := fmt.Sprintf("%s\n\n- Can watch: %s\n- Can write: %s\n- Queue: %s\n",
		description.Summary, kindsOf(description.Watches), kindsOf(description.Writes), code(description.Queue))
	if order := config.Get("beforeHelm"); order.Exists() {
		text += "- Under addon-operator: `beforeHelm`, with order " + order.Raw + "\n"
	}
	return text
}

func TestEachHookHasAPageOfTheSameShape(t *testing.T) {
	for _, name := range programs.AllHooks {
		page := "docs/reference/hooks/" + name + ".md"
		description, own, _ := describe(t, name)
		expectInManual(t, page, "overview", overview(t, description))
		expectInManual(t, page, "settings", settingsTable(own))
		headings := regexp.MustCompile(`(?m)^##? .*\n`).FindAllString(programs.ReadFile(t, programs.Root(page)), -1)
		withoutCautions := strings.Replace(strings.Join(headings, ""), "## Rules\n## Cautions\n", "## Rules\n", 1)
		equal(t, withoutCautions, "# "+name+"\n## Settings\n## Rules\n## Compared with other tools\n")
	}
}

func TestSettingsPage(t *testing.T) {
	const page = "docs/reference/settings.md"
	_, _, common := describe(t, "set-provider-id")
	expectInManual(t, page, "common", settingsTable(common))

	help := programs.Exec(t, nil, programs.Build(t, "cmd/hookset-operator"), "start", "--help")
	flagLine := regexp.MustCompile(`(?m)^ +(--[\w-]+)(?: \w+)? +(.*) Can be set with \$(HOOKSET_\w+)\.(?: \(default "?(\w+)"?\))?$`)
	var settings []hook.Setting
	for _, match := range flagLine.FindAllStringSubmatch(help.Stdout+help.Stderr, -1) {
		settings = append(settings, hook.Setting{Name: match[3], Default: match[4], Help: match[2] + " The flag is " + code(match[1]) + "."})
	}
	equal(t, len(settings), strings.Count(help.Stdout+help.Stderr, "$HOOKSET_"))
	expectInManual(t, page, "operator", settingsTable(settings))
}

// A command is what hookctl's help says of one. Each flag is its syntax and its meaning.
type command struct {
	name, summary, usage string
	flags                [][2]string
}

func readCommands(t *testing.T) (commands []command) {
	help := func(args ...string) string {
		return programs.Exec(t, nil, programs.Build(t, "cmd/hookctl"), append(args, "--help")...).OK(t)
	}
	_, list, _ := strings.Cut(help(), "Available Commands:\n")
	flagLine := regexp.MustCompile(`(?m)^ +((?:-\w, )?--\S+(?: \S+)?)  +(.*)$`)
	for _, match := range regexp.MustCompile(`(?m)^  (\w+) +(.*)$`).FindAllStringSubmatch(list, -1) {
		if match[1] == "help" {
			continue
		}
		text := help(match[1])
		usage := regexp.MustCompile(`Usage:\n  (.*?)( \[flags\])?\n`).FindStringSubmatch(text)[1]
		c := command{name: match[1], summary: match[2], usage: usage}
		_, flags, _ := strings.Cut(text, "\nFlags:\n")
		for _, flag := range flagLine.FindAllStringSubmatch(flags, -1) {
			if flag[1] != "-h, --help" {
				// The default architecture is that of the machine.
				meaning := regexp.MustCompile(`\(default (\[linux/\w+\]|"amd64"|"arm64")\)`).ReplaceAllString(flag[2], "(default: this machine's)")
				c.flags = append(c.flags, [2]string{flag[1], meaning})
			}
		}
		commands = append(commands, c)
	}
	return commands
}

func TestCommandsPage(t *testing.T) {
	commands := readCommands(t)
	uses := map[[2]string]int{}
	for _, c := range commands {
		for _, flag := range c.flags {
			uses[flag]++
		}
	}
	var text string
	shared := map[string]bool{}
	for _, c := range commands {
		var own string
		var others []string
		for _, flag := range c.flags {
			line := "- " + code(flag[0]) + ": " + flag[1] + "\n"
			if uses[flag] == 1 {
				own += line
				continue
			}
			shared[line] = true
			others = append(others, code(regexp.MustCompile(`--\S+`).FindString(flag[0])))
		}
		if len(others) > 0 {
			own += "- [shared](#shared-flags): " + strings.Join(others, ", ") + "\n"
		}
		text += strings.TrimSpace(fmt.Sprintf("## %s\n\n%s\n\n%s.\n\n%s", c.name, code(c.usage), c.summary, own)) + "\n\n"
	}
	expectInManual(t, "docs/reference/commands.md", "commands", text+"## Shared flags\n\n"+strings.Join(slices.Sorted(maps.Keys(shared)), ""))
}

// gaugesIn returns a row for each constant that names a gauge. The constant's comment is the gauge's meaning.
func gaugesIn(t *testing.T, path, reporter string) (rows []string) {
	source := programs.ReadFile(t, programs.Root(path))
	file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.ParseComments)
	must(t, err)
	for _, declaration := range file.Decls {
		group, isGroup := declaration.(*ast.GenDecl)
		if !isGroup || group.Tok != token.CONST {
			continue
		}
		for _, spec := range group.Specs {
			constant := spec.(*ast.ValueSpec)
			for _, value := range constant.Values {
				literal, isLiteral := value.(*ast.BasicLit)
				meaning, isExplained := strings.CutPrefix(cmp.Or(constant.Doc, group.Doc).Text(), constant.Names[0].Name+" ")
				if isLiteral && isExplained && strings.HasPrefix(literal.Value, `"hookset_`) {
					sentence := strings.ToUpper(meaning[:1]) + strings.Join(strings.Fields(meaning), " ")[1:]
					rows = append(rows, tableRow(code(strings.Trim(literal.Value, `"`)), reporter, sentence))
				}
			}
		}
	}
	if len(rows) != strings.Count(source, `"hookset_`) {
		t.Errorf("in %s, each gauge must be a constant with a comment, from which the manual takes its meaning", path)
	}
	return rows
}

func TestMetricsPage(t *testing.T) {
	const page = "docs/reference/metrics.md"
	reporters := map[string]string{"lib/hook": "the library", "lib/operatorcmd": "hookset-operator"}
	for _, name := range programs.AllHooks {
		reporters["hooks/"+name] = name
	}
	var gauges []string
	for _, path := range repositoryFiles(t) {
		if folder := regexp.MustCompile(`^(hooks|lib)/[^/]+`).FindString(path); folder != "" && strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			gauges = append(gauges, gaugesIn(t, path, cmp.Or(reporters[folder], folder))...)
		}
	}
	slices.Sort(gauges)
	expectInManual(t, page, "gauges", tableHead("Gauge", "Reported by", "Meaning")+strings.Join(gauges, ""))

	rules, err := yaml.YAMLToJSON([]byte(programs.ReadFile(t, programs.Root("lib/internal/tools/install/chart/alerts.yaml"))))
	must(t, err)
	table := tableHead("Alert", "Reads", "Fires after", "Meaning")
	for _, rule := range gjson.GetBytes(rules, "groups.#.rules|@flatten").Array() {
		metric := regexp.MustCompile(`(\w+)\{`).FindStringSubmatch(rule.Get("expr").Str)[1]
		if strings.HasPrefix(metric, "hookset_") && !strings.Contains(strings.Join(gauges, ""), code(metric)) {
			t.Errorf("nothing reports %s", metric)
		}
		table += tableRow(rule.Get("alert").Str, code(metric), rule.Get("for").Str, rule.Get("annotations.summary").Str)
	}
	expectInManual(t, page, "alerts", table)
}
