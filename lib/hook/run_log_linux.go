package hook

import (
	"io"
	"os"
	"syscall"
)

// shrinkPipe keeps the log's lines whole. The stock operator reads 32 KiB at a time, and garbles a line
// that the end of a read cuts. From a pipe that holds no more than that, it gets only whole writes.
func shrinkPipe(stream io.Writer) {
	const setPipeSize, operatorsRead = 1031, 32 << 10
	if stream == os.Stdout {
		_, _, _ = syscall.Syscall(syscall.SYS_FCNTL, uintptr(syscall.Stdout), setPipeSize, operatorsRead) // it may be no pipe
	}
}
