package chart

import (
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

func TestAnEditedFileGetsOnlyWhatIsNamed(t *testing.T) {
	const generated = "image: {tag: \"2\"}\nenv:\n- {name: T, valueFrom: {}}\nsettings:\n  A: new\n"
	for _, test := range []struct{ paths, edited, want string }{
		{"image.tag", "# mine\nimage:\n  tag: 1 # old\n  pullPolicy: Never\n\n# next\nenv: []\nsettings:\n", "# mine\nimage:\n  tag: \"2\" # old\n  pullPolicy: Never\n\n# next\nenv: []\nsettings:\n"},
		{"image.tag", "image:   {tag: 2}\r\nenv: []\r\nsettings:", "image:   {tag: 2}\r\nenv: []\r\nsettings:"},
		{"image.tag", "\ufeff---\r\nenv: []\r\nimage:\r\n  tag: 1\r\nsettings:\r\n---\r\n", "---\r\nenv: []\r\nimage:\n  tag: \"2\"\nsettings:\r\n---\r\n"},
		{"settings.A", "image:\nenv:\nsettings:\n  # B: 1\n", "image:\nenv:\nsettings:\n  A: new\n  # B: 1\n"},
		{"settings.A settings.B", "image:\nenv:\nsettings: {A: old, B: gone, C: mine}", "image:\nenv:\nsettings: {A: new, C: mine}\n"},
		{"env.T env.U", "image:\nenv: [{name: MINE}, {name: U}]\nsettings:\n", "image:\nenv: [{name: MINE}, {name: T, valueFrom: {}}]\nsettings:\n"},
		{"", "# about env\nenv: []\nsettings:\n", "image: {tag: \"2\"}\n# about env\nenv: []\nsettings:\n"},
		{"image.tag", `{"image": {"tag": "1"}, "env": [], "settings": {}}`, `{"image": {"tag": "2"}, "env": [], "settings": {}}` + "\n"},
		{"image.tag", "image: &shared {tag: 1}\nenv:\nsettings: *shared\n", "cannot set image.tag: an anchor, an alias or a text is in its way"},
		{"env.T", "image:\nenv: {A: b}\nsettings:\n", "cannot set env.T: a list stands where keys belong, or the reverse"},
		{"", "a: 1\n---\nb: 2\n", "line 3: a second document begins, but the file may have only one"},
		{"", "- a\n", "it must have keys and values"},
	} {
		var paths [][]string
		for path := range strings.FieldsSeq(test.paths) {
			paths = append(paths, strings.Split(path, "."))
		}
		got, _, err := updateEdited(test.edited, generated, paths)
		if err != nil {
			got = err.Error()
		}
		tooltest.Equal(t, got, test.want)
	}
}
