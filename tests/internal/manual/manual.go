// Package manual lets tests run the commands of a page, and compare what they print with what the page shows.
package manual

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/hookset/hookset/tests/internal/programs"
)

// A Block is one fenced block of a page.
type Block struct {
	// Heading is the last one above the block, without its number signs.
	Heading        string
	Language, Text string
	// Output is the text block that follows with nothing between the two.
	Output string
}

var (
	headingOrBlock = regexp.MustCompile("(?m)^#+ (.*)\n|^```(\\w*)\n((?s:.*?))^```\n(?:\n```text\n((?s:.*?))^```\n)?")
	elision        = regexp.QuoteMeta("...")
)

// Blocks returns those of a page, whose path is relative to the module's root.
func Blocks(t testing.TB, page string) []Block {
	t.Helper()
	return parse(programs.ReadFile(t, programs.Root(page)))
}

func parse(text string) (blocks []Block) {
	var heading string
	for _, match := range headingOrBlock.FindAllStringSubmatch(text, -1) {
		if match[1] != "" {
			heading = match[1]
			continue
		}
		blocks = append(blocks, Block{Heading: heading, Language: match[2], Text: match[3], Output: match[4]})
	}
	return blocks
}

// Commands returns the first block of commands under a heading.
func Commands(t testing.TB, page, heading string) string {
	t.Helper()
	for _, block := range Blocks(t, page) {
		if block.Heading == heading && block.Language == "sh" {
			return block.Text
		}
	}
	t.Fatalf("%s has no commands under %q", page, heading)
	return ""
}

// Object returns a page's YAML document of a kind, as JSON.
func Object(t testing.TB, page, kind string) gjson.Result {
	t.Helper()
	for _, block := range Blocks(t, page) {
		if block.Language != "yaml" {
			continue
		}
		for document := range strings.SplitSeq(block.Text, "---\n") {
			encoded, err := yaml.YAMLToJSON([]byte(document))
			programs.Must(t, err)
			if parsed := gjson.ParseBytes(encoded); parsed.Get("kind").Str == kind {
				return parsed
			}
		}
	}
	t.Fatalf("%s has no %s", page, kind)
	return gjson.Result{}
}

// ExpectOutput fails the test unless the commands have printed what the page shows.
func (b Block) ExpectOutput(t testing.TB, printed string) {
	t.Helper()
	if !b.shows(printed) {
		t.Errorf("under %q, the commands\n%s\nhave printed\n%s\nbut the page shows\n%s", b.Heading, b.Text, printed, b.Output)
	}
}

// shows takes a line of three dots for any number of lines, and three dots within a line for any text.
func (b Block) shows(printed string) bool {
	pattern := "^"
	for line := range strings.Lines(regexp.QuoteMeta(b.Output)) {
		if line == elision+"\n" {
			pattern += "(?:.*\n)*"
		} else {
			pattern += strings.ReplaceAll(line, elision, ".*")
		}
	}
	return regexp.MustCompile(pattern + "$").MatchString(printed)
}

// A Reader gives a page's commands in order.
type Reader struct {
	t    testing.TB
	left []Block
}

// Follow fails the test at its end if it has not taken all commands of the page.
func Follow(t testing.TB, page string) *Reader {
	r := &Reader{t: t}
	for _, block := range Blocks(t, page) {
		if block.Language == "sh" {
			r.left = append(r.left, block)
		}
	}
	t.Cleanup(func() {
		if len(r.left) > 0 && !t.Failed() {
			t.Errorf("no test runs these commands of %s:\n%s", page, r.left[0].Text)
		}
	})
	return r
}

// Next returns the next commands, which must be under the given heading.
func (r *Reader) Next(heading string) Block {
	r.t.Helper()
	if len(r.left) == 0 || r.left[0].Heading != heading {
		r.t.Fatalf("the page's next commands are not under %q", heading)
	}
	block := r.left[0]
	r.left = r.left[1:]
	return block
}
