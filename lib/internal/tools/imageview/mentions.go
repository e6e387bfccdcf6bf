package imageview

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"strings"
)

// maxScript is how much of a file is searched.
const maxScript = 1 << 20

var hooksPath = regexp.MustCompile(`[\s"'=:(<]` + Hooks + `($|[\s"'/:;)])`)

// Mentions say which paths of the operator's image some scripts name.
type Mentions struct{ Hooks, ShellLib bool }

// Any reports whether the scripts name one at all.
func (m Mentions) Any() bool { return m.Hooks || m.ShellLib }

// Search reads text files, without their comment lines. It skips what it cannot read.
func Search(paths ...string) (found Mentions) {
	for _, path := range paths {
		for line := range strings.Lines(textOf(path)) {
			if strings.HasPrefix(strings.TrimSpace(line), "#") {
				continue
			}
			found.Hooks = found.Hooks || hooksPath.MatchString(" "+line)
			found.ShellLib = found.ShellLib || strings.Contains(line, ShellLib) || strings.Contains(line, Framework)
		}
	}
	return found
}

func textOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	content, _ := io.ReadAll(io.LimitReader(file, maxScript))
	if bytes.IndexByte(content, 0) >= 0 {
		return ""
	}
	return string(content)
}
