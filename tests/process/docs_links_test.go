package process

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
)

const repositoryURL = "https://github.com/hookset/hookset"

var (
	fencedBlock  = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	markdownLink = regexp.MustCompile(`\]\(([^)]*)\)`)
	ownURL       = regexp.MustCompile(regexp.QuoteMeta(repositoryURL) + `[\w/.#-]*\w`)
	// namedPage is how code names a page, in a comment or as the end of an address.
	namedPage = regexp.MustCompile(`\bdocs/[\w/-]+\.md(#[\w-]+)?`)
)

func prose(t *testing.T, page string) string {
	return fencedBlock.ReplaceAllString(programs.ReadFile(t, programs.Root(page)), "")
}

// anchors are those that GitHub gives to a page's headings.
func anchors(t *testing.T, page string) (all []string) {
	for _, match := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(prose(t, page), -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(match[1]), "")
		all = append(all, strings.ReplaceAll(words, " ", "-"))
	}
	return all
}

// resolves takes a path from the repository's root, with or without an anchor.
func resolves(t *testing.T, files []string, target string) bool {
	file, anchor, hasAnchor := strings.Cut(target, "#")
	if !slices.ContainsFunc(files, func(name string) bool { return name == file || strings.HasPrefix(name, file+"/") }) {
		return false
	}
	return !hasAnchor || slices.Contains(anchors(t, file), anchor)
}

// ownTargets returns what a text's addresses of this repository lead to.
func ownTargets(text string) (targets []string) {
	for _, url := range ownURL.FindAllString(text, -1) {
		targets = append(targets, strings.TrimPrefix(url, repositoryURL+"/blob/main/"))
	}
	return targets
}

// targetsOf returns the files of this repository that a file refers to.
func targetsOf(t *testing.T, file string) []string {
	if path.Ext(file) != ".md" {
		return namedPage.FindAllString(programs.ReadFile(t, programs.Root(file)), -1)
	}
	text := prose(t, file)
	targets := ownTargets(text)
	for _, match := range markdownLink.FindAllStringSubmatch(text, -1) {
		switch link := match[1]; {
		case strings.HasPrefix(link, "#"):
			targets = append(targets, file+link)
		case !strings.HasPrefix(link, "https://"):
			targets = append(targets, path.Join(path.Dir(file), link))
		}
	}
	return targets
}

func TestNoLinkIsBroken(t *testing.T) {
	files := repositoryFiles(t)
	for _, file := range files {
		for _, target := range targetsOf(t, file) {
			if !resolves(t, files, target) {
				t.Errorf("%s refers to %s, which is not there", file, target)
			}
		}
	}
	for target, want := range map[string]bool{"README.md#hookset": true, "README.md#no-such-heading": false, "readme.md": false} {
		if got := resolves(t, files, target); got != want {
			t.Errorf("%s resolves: %v, want %v", target, got, want)
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	const index = "docs/README.md"
	listed := append(targetsOf(t, index), index)
	for _, file := range repositoryFiles(t) {
		if strings.HasPrefix(file, "docs/") && path.Ext(file) == ".md" && !slices.Contains(listed, file) {
			t.Errorf("%s is not in %s", file, index)
		}
	}
}

func TestLinksOfTheToolsResolve(t *testing.T) {
	files, bin := repositoryFiles(t), binWith(t, "set-provider-id")
	for _, commands := range []string{
		"hookctl --help",
		"hookctl new zones; cat README.md",
		"hookctl new hook --template operator --kind Guide; cat README.md",
		"hookctl chart set-provider-id --out chart; cat chart/values.yaml",
	} {
		targets := ownTargets(runInShell(t, t.TempDir(), bin, commands).OK(t))
		if len(targets) == 0 || slices.ContainsFunc(targets, func(target string) bool { return !resolves(t, files, target) }) {
			t.Errorf("%s: the links are %q", commands, targets)
		}
	}
}
