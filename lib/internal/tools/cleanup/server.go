package cleanup

import (
	"os/exec"
	"runtime"
	"syscall"
)

// A Server is a process that runs until it is stopped.
type Server struct {
	// Ended is closed once the process is gone.
	Ended <-chan struct{}
	// Stop kills the process with its children, and waits for its end. It may be called again.
	Stop func()
}

// Start starts a server in a process group of its own, so that a Ctrl-C reaches only this program.
func Start(cmd *exec.Cmd) (Server, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	endWithParent(cmd.SysProcAttr)
	ended := make(chan struct{})
	start := func() error {
		started := make(chan error)
		go func() {
			// Linux takes the end of this thread for the end of the parent.
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			err := cmd.Start()
			started <- err
			if err == nil {
				_ = cmd.Wait() // a server has no good end
				close(ended)
			}
		}()
		return <-started
	}
	kill := func() {
		select {
		case <-ended:
		default:
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it may have ended just now
			<-ended
		}
	}
	stop, err := track(start, kill)
	return Server{Ended: ended, Stop: stop}, err
}
