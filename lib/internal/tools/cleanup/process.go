package cleanup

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

// killMarked finds nothing on a system without /proc. It looks again for what was forked meanwhile.
func killMarked(mark string) {
	killed := map[int]bool{}
	for found := true; found; {
		found = false
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			pid, err := strconv.Atoi(entry.Name())
			if err != nil || killed[pid] {
				continue
			}
			environment, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "environ"))
			if bytes.Contains(environment, []byte(mark)) {
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
				killed[pid] = true
				found = true
			}
		}
	}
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
