package program

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/hookset/hookset/lib/internal/tools/host"
)

// maxScript is how much of a file is searched.
const maxScript = 1 << 20

var hooksPath = regexp.MustCompile(`[\s"'=:(<]` + host.HooksPath + `($|[\s"'/:;)])`)

// mentions say which paths of the operator's image some scripts name.
type mentions struct{ hooks, shellLib bool }

func (m mentions) exist() bool { return m.hooks || m.shellLib }

// searchMentions reads text files, without their comment lines. It skips what it cannot read.
func searchMentions(paths ...string) (found mentions) {
	for _, path := range paths {
		for line := range strings.Lines(textOf(path)) {
			if strings.HasPrefix(strings.TrimSpace(line), "#") {
				continue
			}
			found.hooks = found.hooks || hooksPath.MatchString(" "+line)
			found.shellLib = found.shellLib || strings.Contains(line, host.ShellLibPath) || strings.Contains(line, host.FrameworkPath)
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
