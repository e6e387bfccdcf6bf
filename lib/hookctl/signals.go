package hookctl

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/hookset/hookset/lib/internal/tools/host"
)

// statusOfSignal is what a shell gives for a program that a signal has ended.
func statusOfSignal(s syscall.Signal) int { return 128 + int(s) }

// untilSignal returns the command's exit status. At a signal it does not wait for the command, which
// may be in a call that nothing can cancel, such as a read of stdin.
func (c *cli) untilSignal(args []string) int {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A closed stdout, as in "| head", then gives a write error and not an end without cleanup.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	status := make(chan int)
	go func() { status <- c.execute(context.Background(), args) }()
	select {
	case code := <-status:
		return code
	case received := <-signals:
		host.Abort()
		c.out.EndProgress()
		return statusOfSignal(received.(syscall.Signal))
	}
}
