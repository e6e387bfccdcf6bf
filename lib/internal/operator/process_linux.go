package operator

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// tieDescriptor is above the descriptors that scripts use for themselves.
const tieDescriptor = 19

// startTied has the kernel kill the command's process group if this process ends before untie, also by SIGKILL or a crash.
// The command inherits one end of a pipe, which signals the group when the other end is closed; see fcntl(2), F_SETSIG.
func startTied(cmd *exec.Cmd) (untie func(), _ error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	theirs, ours := os.NewFile(uintptr(ends[0]), "tie"), os.NewFile(uintptr(ends[1]), "tie")
	// A sandbox may lack these calls. The end of the container still kills the hook then.
	set := func(command, value int) { _, _ = unix.FcntlInt(uintptr(ends[0]), command, value) }
	untie = func() {
		set(unix.F_SETFL, 0)
		_ = theirs.Close()
		_ = ours.Close()
	}
	cmd.ExtraFiles = append(make([]*os.File, tieDescriptor-3), theirs) // the list begins after stderr
	if err := cmd.Start(); err != nil {
		untie()
		return nil, err
	}
	set(unix.F_SETOWN, -cmd.Process.Pid)
	set(unix.F_SETSIG, int(syscall.SIGKILL))
	set(unix.F_SETFL, unix.O_ASYNC)
	return untie, nil
}
