package host

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Run runs a command from exec.CommandContext, and then ends every process that it has started.
func Run(cmd *exec.Cmd) error {
	// A child can leave the process group, as timeout and setsid do, but it keeps its environment.
	mark := "HOOKCTL_RUN_" + rand.Text() + "=1"
	cmd.Env = append(cmd.Environ(), mark)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	killAll := func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the group may be empty
		killMarked(mark)
	}
	cmd.Cancel = func() error {
		killAll()
		return nil
	}
	finish, err := track(cmd.Start, killAll)
	if err != nil {
		return err
	}
	defer finish()
	return cmd.Wait()
}

// killMarked looks again for what was forked meanwhile, or could not be read.
func killMarked(mark string) {
	const maxWaits = 20
	killed := map[int]bool{}
	buffer := make([]byte, 512<<10)
	for waits := 0; waits < maxWaits; {
		killedBefore := len(killed)
		undecided := false
		for _, pid := range processes() {
			environment, starting := environmentOf(pid, buffer)
			undecided = undecided || starting
			if bytes.Contains(environment, []byte(mark)) {
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
				killed[pid] = true
			}
		}
		if undecided {
			waits++
			time.Sleep(time.Millisecond)
		} else if len(killed) == killedBefore {
			return
		}
	}
}

// processes finds none on a system without /proc.
func processes() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// environmentOf reads in one call, since an exec would cut a longer read short. During an exec a
// process seems to have no environment, but unlike a zombie or a kernel thread it has a program.
func environmentOf(pid int, buffer []byte) (environment []byte, starting bool) {
	file, err := os.Open(fmt.Sprintf("/proc/%d/environ", pid))
	if err != nil {
		return nil, false
	}
	defer func() { _ = file.Close() }()
	if length, _ := file.Read(buffer); length > 0 {
		return buffer[:length], false
	}
	_, err = os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	return nil, err == nil
}

// killChildren reaches what Run did not start, such as the compiler and a kubeconfig's credential plugin.
func killChildren(parent int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			pid, err := strconv.Atoi(child)
			if err != nil {
				continue
			}
			_ = syscall.Kill(pid, syscall.SIGSTOP) // so that it forks no more
			killChildren(pid)
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

// ShellQuote makes any text one word for a POSIX shell.
func ShellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
