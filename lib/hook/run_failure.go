package hook

import (
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/internal/core/protocol"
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
			err = panicError(cause)
		}
	}()
	return f()
}

// panicError has the place of the panic, and the frames of the hook's own module. A whole stack trace
// would not fit the one line that a failure gets, and would show arguments.
func panicError(cause any) error {
	const framesAboveThePanic, maxShown = 3, 12 // Callers, panicError, the deferred function
	var callers [256]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(framesAboveThePanic, callers[:])])
	site, own := "", []string(nil)
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		place := fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
		if site == "" && !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/") {
			site = place
		}
		if isAuthors(frame.Function) {
			own = append(own, filepath.Base(frame.Function)+" "+place)
		}
	}
	if own = slices.Compact(own); len(own) == 0 {
		return fmt.Errorf("panic at %s: %v", site, cause)
	}
	return fmt.Errorf("panic at %s: %v%s%s", site, cause, protocol.StackHeading, strings.Join(own[:min(len(own), maxShown)], ", "))
}

func isAuthors(function string) bool {
	library := strings.TrimSuffix(reflect.TypeFor[Hook]().PkgPath(), "hook")
	info, _ := debug.ReadBuildInfo()
	isInModule := info != nil && (strings.HasPrefix(function, info.Main.Path+"/") || strings.HasPrefix(function, info.Main.Path+"."))
	return strings.HasPrefix(function, "main.") || (isInModule && !strings.HasPrefix(function, library))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// truncated cuts a text to a number of bytes, and leaves no part of a character.
func truncated(text string, size int) string {
	return strings.ToValidUTF8(text[:min(len(text), size)], "")
}
