package operator

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/operator/status"
	"github.com/hookset/hookset/lib/internal/tooltest"
)

func TestLastingRefusalIsLoggedAtItsStartNowAndThenAndAtItsEnd(t *testing.T) {
	var printed bytes.Buffer
	h := &health{hooks: map[string]*hookHealth{"a": {}}}
	logger, began := log.NewLogger(log.WithOutput(&printed)), time.Now()
	var lines []string
	for minute := range 26 {
		run := status.Run{Time: began.Add(time.Duration(minute) * time.Minute)}
		if minute < 25 {
			run.Problems = []protocol.Problem{{State: protocol.WriteRefused, Object: "Node a", Message: fmt.Sprint("request ", minute)}}
		}
		h.noteRun("a", run, logger)
		for line := range strings.Lines(printed.String()) {
			lines = append(lines, fmt.Sprint(minute, " ", gjson.Get(line, "msg")))
		}
		printed.Reset()
	}
	tooltest.Equal(t, strings.Join(lines, "; "), "0 a write is refused; 10 a write is still refused; 20 a write is still refused; 25 a write is no longer refused")
}
