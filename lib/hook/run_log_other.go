//go:build !linux

package hook

import "io"

// shrinkPipe has nothing to do where no operator runs.
func shrinkPipe(io.Writer) {}
