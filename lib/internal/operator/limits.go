package operator

import (
	"fmt"
	"strconv"
	"time"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// Limits bound a run.
type Limits struct {
	// ParallelWrites is how many of its patches are in flight at once.
	ParallelWrites int
	// HookTimeout ends its process.
	HookTimeout time.Duration
}

// DefaultLimits hold unless the administrator sets others.
var DefaultLimits = Limits{ParallelWrites: 8, HookTimeout: 10 * time.Minute}

// ParseLimits is for the tools. It refuses a setting at which the operator would not start.
func ParseLimits(setting func(name string) string) (limits Limits, err error) {
	limits = DefaultLimits
	if text := setting(protocol.ParallelWrites); text != "" {
		if limits.ParallelWrites, err = strconv.Atoi(text); err != nil || limits.ParallelWrites < 1 {
			return limits, fmt.Errorf("%s=%q is not a number above 0", protocol.ParallelWrites, text)
		}
	}
	if text := setting(protocol.HookTimeout); text != "" {
		if limits.HookTimeout, err = time.ParseDuration(text); err != nil || limits.HookTimeout <= 0 {
			return limits, fmt.Errorf("%s=%q is not a duration above 0, such as 90s or 10m", protocol.HookTimeout, text)
		}
	}
	return limits, nil
}
