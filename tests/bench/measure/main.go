// Command measure runs a program, and prints its wall time in nanoseconds, its peak memory in KiB and
// its CPU time in nanoseconds.
//
// Linux counts the parent's memory into a child's peak, so a benchmark cannot measure a small
// program itself. This parent is smaller than anything that it measures.
package main

import (
	"os"
	"strconv"
	"syscall"
	"time"
)

func main() {
	// The program's stdout joins its stderr, which leaves this one's for the result.
	attributes := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 2, 2}}
	start := time.Now()
	pid, err := syscall.ForkExec(os.Args[1], os.Args[1:], attributes)
	if err != nil {
		panic(err)
	}
	var status syscall.WaitStatus
	var usage syscall.Rusage
	if _, err := syscall.Wait4(pid, &status, 0, &usage); err != nil {
		panic(err)
	}
	elapsed := time.Since(start)
	cpu := usage.Utime.Nano() + usage.Stime.Nano()
	if _, err := os.Stdout.WriteString(strconv.Itoa(int(elapsed)) + " " + strconv.Itoa(int(usage.Maxrss)) + " " + strconv.Itoa(int(cpu))); err != nil {
		panic(err)
	}
	os.Exit(status.ExitStatus())
}
