package host

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// A Server is a process that runs until it is stopped.
type Server struct {
	pid int
	// Ended is closed once the process is gone.
	Ended <-chan struct{}
	// Stop kills the process with its children, and waits for its end. It may be called again.
	Stop func()
}

// StartServer starts a server in a process group of its own, so that a Ctrl-C reaches only this program.
func StartServer(cmd *exec.Cmd) (Server, error) {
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
	if err != nil {
		return Server{}, err
	}
	return Server{pid: cmd.Process.Pid, Ended: ended, Stop: stop}, nil
}

// IsIdle reports whether there was a moment during the call at which every thread of the server was asleep.
// The server has then passed on all that it had received. Without /proc this cannot be seen, and IsIdle
// gives the server a tenth of a second instead.
func (s Server) IsIdle() bool {
	if runtime.GOOS != "linux" {
		time.Sleep(100 * time.Millisecond)
		return true
	}
	switches, asleep := s.threads()
	if !asleep {
		return false
	}
	later, asleep := s.threads()
	return asleep && switches == later
}

// threads returns how often each thread has left a core. That stays the same only if none has run.
func (s Server) threads() (switches string, asleep bool) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", s.pid))
	for _, path := range paths {
		status, _ := os.ReadFile(path) // a thread may have ended
		if bytes.Contains(status, []byte("State:\tR")) || bytes.Contains(status, []byte("State:\tD")) {
			return "", false
		}
		_, counts, _ := bytes.Cut(status, []byte("\nvoluntary_ctxt_switches:"))
		switches += string(counts)
	}
	return switches, true
}
