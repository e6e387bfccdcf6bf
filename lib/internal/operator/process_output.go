package operator

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"strings"

	"github.com/deckhouse/deckhouse/pkg/log"
)

const (
	// maxLogged is where the stock operator cuts a line, or the fields of a JSON entry.
	maxLogged = 10_000
	// maxLine bounds what is held of output without a line end.
	maxLine = 1 << 20
)

// An outputLog gives what a hook prints the form that it has in the stock operator's log.
type outputLog struct {
	logger *log.Logger
	// jsonKey marks an entry that the hook has printed as JSON.
	jsonKey string
	// partial is the line that has not ended yet.
	partial []byte
	// opened has the lines of what may be one JSON object.
	opened []byte
}

func (l *outputLog) Write(text []byte) (int, error) {
	for piece := range bytes.Lines(text) {
		l.partial = append(l.partial, piece...)
		if piece[len(piece)-1] == '\n' || len(l.partial) > maxLine {
			l.endLine()
		}
	}
	return len(text), nil
}

func (l *outputLog) endLine() {
	line := bytes.TrimSpace(l.partial)
	isOpening := bytes.HasPrefix(l.partial, []byte("{")) || len(l.opened) == 0 && bytes.HasPrefix(line, []byte("{"))
	if isOpening {
		l.logOpenedAsText()
	}
	l.partial = l.partial[:0]
	mayBeJSON := isOpening || len(l.opened) > 0
	l.opened = append(append(l.opened, line...), '\n')
	var entry map[string]any
	switch {
	case mayBeJSON && bytes.HasSuffix(line, []byte("}")) && json.Unmarshal(l.opened, &entry) == nil:
		l.opened = l.opened[:0]
		l.logEntry(entry)
	case !mayBeJSON || len(l.opened) > maxLogged:
		l.logOpenedAsText()
	}
}

// flush follows the last Write.
func (l *outputLog) flush() {
	l.endLine()
	l.logOpenedAsText()
}

func (l *outputLog) logOpenedAsText() {
	for line := range strings.SplitSeq(string(l.opened), "\n") {
		if line != "" {
			l.logger.Info(truncated(line))
		}
	}
	l.opened = l.opened[:0]
}

func (l *outputLog) logEntry(entry map[string]any) {
	var level log.Level
	if name, isNamed := entry[slog.LevelKey].(string); isNamed {
		level = log.LogLevelFromStr(name)
		delete(entry, slog.LevelKey)
	}
	message, hasMessage := entry[slog.MessageKey].(string)
	if !hasMessage {
		message = "hook result"
	}
	delete(entry, slog.MessageKey)
	delete(entry, slog.TimeKey)
	fields := []any{l.jsonKey, true}
	if text, _ := json.Marshal(entry); len(text) > maxLogged {
		fields = append(fields, "hook", map[string]string{"truncated": truncated(string(text))})
	} else {
		for key, value := range entry {
			fields = append(fields, "hook_"+key, value)
		}
	}
	l.logger.Log(context.Background(), level.Level(), message, fields...)
}

func truncated(text string) string {
	if len(text) > maxLogged {
		return text[:maxLogged] + ":truncated"
	}
	return text
}
