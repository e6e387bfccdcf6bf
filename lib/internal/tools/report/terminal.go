package report

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

const clearLine = "\r\x1b[K"

// A statusLine is the line of progress on stderr, if that is a terminal.
type statusLine struct {
	enabled bool
	shownAt time.Time
}

// Progress is the one status line.
var Progress = &statusLine{enabled: isTerminal(os.Stderr)}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Show replaces the line, but not more often than can be read.
func (s *statusLine) Show(step string) {
	if s.enabled && time.Since(s.shownAt) > 50*time.Millisecond {
		s.shownAt = time.Now()
		fmt.Fprintf(os.Stderr, clearLine+"%.78s", step)
	}
}

// Clear makes room for other output.
func (s *statusLine) Clear() {
	if !s.shownAt.IsZero() {
		s.shownAt = time.Time{}
		fmt.Fprint(os.Stderr, clearLine)
	}
}

// End is Clear for a program that is about to exit while another goroutine may still call Show.
func (s *statusLine) End() {
	if s.enabled {
		fmt.Fprint(os.Stderr, clearLine)
	}
}

// Colored paints a unified diff if stdout is a terminal.
func Colored(diff string) string {
	if !isTerminal(os.Stdout) || os.Getenv("NO_COLOR") != "" {
		return diff
	}
	const bold, headerLines = "1", 2
	colors := map[byte]string{'-': "31", '+': "32", '@': "36"}
	var painted strings.Builder
	number := 0
	for line := range strings.Lines(diff) {
		color := colors[line[0]]
		number++
		if number <= headerLines {
			color = bold
		}
		if color != "" {
			line = "\x1b[" + color + "m" + strings.TrimSuffix(line, "\n") + "\x1b[0m\n"
		}
		painted.WriteString(line)
	}
	return painted.String()
}

// Print writes to stdout, and returns the error of a full disk or a closed pipe.
func Print(text string) error {
	_, err := os.Stdout.WriteString(text)
	return err
}

// Note writes a line to stderr, in place of the line of progress.
func Note(line string) {
	Progress.Clear()
	fmt.Fprintln(os.Stderr, line)
}

// Count gives a number with its noun, as in "2 changes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
