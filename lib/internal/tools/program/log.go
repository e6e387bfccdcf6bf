package program

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A Log is what hooks have printed, with the tools' warnings between. It is split into lines only
// when it is read, since millions of short lines would take many times their size.
type Log []printed

type printed struct {
	hook, text string
	isWarning  bool
}

// A LogLine is one line of a Log.
type LogLine struct{ Hook, Level, Text string }

// Warn adds a warning about a hook.
func (l *Log) Warn(hook, text string) {
	*l = append(*l, printed{hook: hook, text: text, isWarning: true})
}

// Size is the length of all text.
func (l Log) Size() (size int) {
	for _, p := range l {
		size += len(p.text)
	}
	return size
}

// Lines reads JSON lines with level and msg as the operator does, and takes any other line as it is.
// All text passes through hide.
func (l Log) Lines(hide func(string) string) iter.Seq[LogLine] {
	return func(yield func(LogLine) bool) {
		for part := range l.parts() {
			if !part.isPlain() {
				if !yield(part.line(hide)) {
					return
				}
				continue
			}
			for text := range strings.Lines(hide(part.text)) {
				if !yield(LogLine{part.hook, "info", strings.TrimRight(text, "\r\n")}) {
					return
				}
			}
		}
	}
}

// Warnings are the lines that are shown without being asked for: each once, however many runs repeat it.
func (l Log) Warnings(hide func(string) string) iter.Seq[LogLine] {
	return func(yield func(LogLine) bool) {
		seen := map[LogLine]bool{}
		for part := range l.parts() {
			if !slices.Contains([]string{"warn", "warning", "error", "fatal"}, part.level()) {
				continue
			}
			line := part.line(hide)
			if !seen[line] && !yield(line) {
				return
			}
			seen[line] = true
		}
	}
}

// A part is a warning, a JSON line, or all the plain lines between those. Plain lines stay together
// so that a credential of several lines can be found in them.
type part struct {
	printed
	entry gjson.Result
}

func (l Log) parts() iter.Seq[part] {
	return func(yield func(part) bool) {
		for _, p := range l {
			for rest := p.text; rest != ""; {
				next := firstPart(printed{p.hook, rest, p.isWarning})
				if !yield(next) {
					return
				}
				rest = rest[len(next.text):]
			}
		}
	}
}

func firstPart(p printed) part {
	if p.isWarning {
		return part{printed: p}
	}
	plain := 0
	for line := range strings.Lines(p.text) {
		entry := gjson.Parse(line)
		if entry.IsObject() && entry.Get("msg").Exists() {
			if plain == 0 {
				return part{printed{hook: p.hook, text: line}, entry}
			}
			break
		}
		plain += len(line)
	}
	return part{printed: printed{hook: p.hook, text: p.text[:plain]}}
}

func (p part) isPlain() bool { return !p.isWarning && !p.entry.Exists() }

func (p part) level() string {
	if p.isWarning {
		return "warn"
	}
	return strings.ToLower(cmp.Or(p.entry.Get("level").Str, "info"))
}

func (p part) line(hide func(string) string) LogLine {
	if p.isWarning {
		return LogLine{p.hook, p.level(), hide(p.text)}
	}
	var text strings.Builder
	text.WriteString(p.entry.Get("msg").String())
	for key, value := range p.entry.ForEach {
		if key.Str == "time" || key.Str == "level" || key.Str == "msg" {
			continue
		}
		shown := value.Raw
		// JSON's escapes would disguise a credential.
		if hidden := hide(value.Str); hidden != value.Str {
			shown = strconv.Quote(hidden)
		}
		text.WriteString(" " + key.Str + "=" + shown)
	}
	return LogLine{p.hook, p.level(), hide(text.String())}
}
