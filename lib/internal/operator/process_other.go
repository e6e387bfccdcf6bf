//go:build !linux

package operator

import "os/exec"

func startTied(cmd *exec.Cmd) (untie func(), _ error) { return func() {}, cmd.Start() }
