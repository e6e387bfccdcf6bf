package testcluster

import (
	"context"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
)

// idle are the servers that wait for a test.
var idle struct {
	sync.Mutex
	servers []*sharedServer
}

// A sharedServer outlives the test that has started it. To hooktest it is that test, and later the one that has borrowed it.
type sharedServer struct {
	testing.TB
	server   *server
	cleanups []func()
}

func (s *sharedServer) Context() context.Context { return context.Background() }

func (s *sharedServer) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *sharedServer) TempDir() string {
	dir, err := os.MkdirTemp("", "server")
	programs.Must(s, err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (s *sharedServer) stop() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

// Borrow is Start on a server that an earlier test may have used. The test has the server to itself, and finds it empty.
// TestMain must call StopIdle.
func Borrow(t testing.TB) *Cluster {
	t.Helper()
	SkipUnlessSetUp(t)
	s := takeIdle()
	s.TB = t
	t.Cleanup(func() {
		if t.Failed() || s.server == nil {
			s.stop()
		} else if err := s.server.empty(); err != nil {
			t.Logf("its server is not used again: %v", err)
			s.stop()
		} else {
			idle.Lock()
			defer idle.Unlock()
			idle.servers = append(idle.servers, s)
		}
	})
	if s.server == nil {
		s.server = startServer(s)
	}
	return s.server.clusterFor(t)
}

// takeIdle returns one that has not been started if none is idle.
func takeIdle() *sharedServer {
	idle.Lock()
	defer idle.Unlock()
	if len(idle.servers) == 0 {
		return &sharedServer{}
	}
	s := idle.servers[0]
	idle.servers = idle.servers[1:]
	return s
}

// StopIdle stops the servers of Borrow.
func StopIdle() {
	for s := takeIdle(); s.server != nil; s = takeIdle() {
		s.stop()
	}
}
