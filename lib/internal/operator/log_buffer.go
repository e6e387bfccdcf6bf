package operator

import (
	"io"
	"sync"
	"time"
)

// maxLineDelay is how long a line may wait for others.
const maxLineDelay = 100 * time.Millisecond

// A lineBuffer spares a large run one system call for each line. Unlike a bufio.Writer it never
// splits a line, into which the operator's other lines could then fall.
type lineBuffer struct {
	out   io.Writer
	mutex sync.Mutex
	lines []byte
}

// Write takes whole lines.
func (b *lineBuffer) Write(lines []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if len(b.lines) == 0 {
		time.AfterFunc(maxLineDelay, b.flush)
	}
	b.lines = append(b.lines, lines...)
	return len(lines), nil
}

// flush takes a nil buffer too.
func (b *lineBuffer) flush() {
	if b == nil {
		return
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if len(b.lines) > 0 {
		_, _ = b.out.Write(b.lines) // there is nowhere to report it
		b.lines = b.lines[:0]
	}
}
