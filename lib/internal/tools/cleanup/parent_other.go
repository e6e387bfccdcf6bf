//go:build !linux

package cleanup

import "syscall"

func endWithParent(*syscall.SysProcAttr) {}
