package host

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Run runs a command from exec.CommandContext in a process group of its own, and then ends that group.
func Run(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	killGroup := func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.Cancel = func() error {
		killChildren(cmd.Process.Pid) // a child such as timeout has a group of its own
		return killGroup()
	}
	finish, err := track(cmd.Start, func() { _ = killGroup() }) // the group may be empty
	if err != nil {
		return err
	}
	defer finish()
	return cmd.Wait()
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
