package hookctl

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

// A statusLine is the line of progress on stderr, if that is a terminal.
type statusLine struct {
	enabled bool
	shownAt time.Time
}

var progress = &statusLine{enabled: isTerminal(os.Stderr)}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func (s *statusLine) show(step string) {
	if s.enabled && time.Since(s.shownAt) > 50*time.Millisecond {
		s.shownAt = time.Now()
		fmt.Fprintf(os.Stderr, "\r\x1b[K%.78s", step)
	}
}

func (s *statusLine) clear() {
	if !s.shownAt.IsZero() {
		s.shownAt = time.Time{}
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}

// colored paints a unified diff if stdout is a terminal.
func colored(diff string) string {
	if !isTerminal(os.Stdout) || os.Getenv("NO_COLOR") != "" {
		return diff
	}
	const bold, headerLines = "1", 2
	colors := map[byte]string{'-': "31", '+': "32", '@': "36"}
	var painted strings.Builder
	number := 0
	for line := range strings.Lines(diff) {
		color := colors[line[0]]
		if number++; number <= headerLines {
			color = bold
		}
		if color != "" {
			line = "\x1b[" + color + "m" + strings.TrimSuffix(line, "\n") + "\x1b[0m\n"
		}
		painted.WriteString(line)
	}
	return painted.String()
}

func printText(text string) error {
	_, err := os.Stdout.WriteString(text)
	return err
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
