// Package host has this machine's processes, folders and outside programs. No folder or process that it
// has started outlasts its work or a signal.
package host

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// The lock is held while something is started or undone, so Abort sees each thing whole or not at all.
var (
	lock    sync.Mutex
	pending []*func()
)

// track calls start, and returns the function that calls undo unless Abort has.
func track(start func() error, undo func()) (finish func(), _ error) {
	lock.Lock()
	defer lock.Unlock()
	if err := start(); err != nil {
		return nil, err
	}
	pending = append(pending, &undo)
	return func() {
		lock.Lock()
		defer lock.Unlock()
		pending = slices.DeleteFunc(pending, func(other *func()) bool { return other == &undo })
		undo()
	}, nil
}

// TempDir makes a private folder. Its path is absolute, since it goes to processes that work elsewhere.
func TempDir() (dir string, remove func(), err error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", nil, err
	}
	create := func() (err error) {
		dir, err = os.MkdirTemp(parent, "hookset")
		return err
	}
	remove, err = track(create, func() { removeAll(dir) })
	return dir, remove, err
}

// removeAll tries again, because at an Abort another goroutine may still be adding files.
func removeAll(dir string) {
	for range 10 {
		if os.RemoveAll(dir) == nil {
			return
		}
	}
}

// Uninterrupted makes Abort wait for short work that must not stop half-way.
func Uninterrupted(work func() error) error {
	lock.Lock()
	defer lock.Unlock()
	return work()
}

// Abort ends all processes under this one, and removes every TempDir. The program must exit next,
// since any later call of this package blocks.
func Abort() {
	lock.Lock()
	killChildren(os.Getpid())
	for _, undo := range slices.Backward(pending) {
		(*undo)()
	}
}
