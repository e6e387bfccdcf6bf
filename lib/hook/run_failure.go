package hook

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
)

// aborted carries an error up from a call that has no error result.
type aborted struct{ error }

func abort(format string, args ...any) { panic(aborted{fmt.Errorf(format, args...)}) }

func check(err error) {
	if err != nil {
		panic(aborted{err})
	}
}

// protect turns an abort or a panic in f into an error.
func protect(f func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case aborted:
			err = cause.error
		default:
			err = fmt.Errorf("panic at %s: %v", panicSite(), cause)
		}
	}()
	return f()
}

// panicSite stands in for a stack trace, which would not fit the one line that a failure gets.
func panicSite() string {
	const framesAboveThePanic = 3 // Callers, panicSite, the deferred function
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(framesAboveThePanic, callers[:])])
	for {
		frame, more := frames.Next()
		inRuntime := strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/")
		if !inRuntime || !more {
			return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
		}
	}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
