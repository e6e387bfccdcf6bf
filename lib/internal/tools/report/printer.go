// Package report prints what hooks have done: diffs, lists of objects, listings of outputs, and logs.
package report

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/hookset/hookset/lib/internal/tools/program"
)

const clearLine = "\r\x1b[K"

// A Printer has a command's two streams. If stderr is a terminal, that also shows one line of progress.
type Printer struct {
	stdout, stderr          io.Writer
	hasColor, showsProgress bool
	// shownAt is zero while there is no line of progress.
	shownAt time.Time
}

// NewPrinter uses color if stdout is a terminal.
func NewPrinter(stdout, stderr io.Writer) *Printer {
	return &Printer{stdout: stdout, stderr: stderr, hasColor: isTerminal(stdout) && os.Getenv("NO_COLOR") == "", showsProgress: isTerminal(stderr)}
}

func isTerminal(stream io.Writer) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Progress replaces the line of progress, but not more often than can be read.
func (p *Printer) Progress(step string) {
	if p.showsProgress && time.Since(p.shownAt) > 50*time.Millisecond {
		p.shownAt = time.Now()
		_, _ = fmt.Fprintf(p.stderr, clearLine+"%.78s", step) // there is nowhere to report it
	}
}

// ClearProgress makes room for other output.
func (p *Printer) ClearProgress() {
	if !p.shownAt.IsZero() {
		p.shownAt = time.Time{}
		p.EndProgress()
	}
}

// EndProgress is ClearProgress for a program that is about to exit while another goroutine may still show progress.
func (p *Printer) EndProgress() {
	if p.showsProgress {
		_, _ = io.WriteString(p.stderr, clearLine)
	}
}

// Print writes to stdout, and returns the error of a full disk or a closed pipe.
func (p *Printer) Print(text string) error {
	p.ClearProgress()
	_, err := io.WriteString(p.stdout, text)
	return err
}

// Note writes a line to stderr.
func (p *Printer) Note(line string) {
	p.ClearProgress()
	_, _ = fmt.Fprintln(p.stderr, line)
}

// Log writes to stderr.
func (p *Printer) Log(lines iter.Seq[program.LogLine]) {
	p.ClearProgress()
	out := bufio.NewWriter(p.stderr)
	for line := range lines {
		_, _ = out.WriteString(line.Hook + ": " + line.Level + ": " + line.Text + "\n")
	}
	_ = out.Flush()
}

func (p *Printer) colored(diff string) string {
	if !p.hasColor {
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

// Count gives a number with its noun, as in "2 changes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
