package operator

import (
	"net"
	"os"
	"strconv"
	"sync/atomic"
	"testing"
)

// These ports lie below those that Linux and macOS hand out by themselves. One of those could go to
// another test's listener or connection before an operator has started, or while it is restarted.
const firstPort, portCount = 20000, 12000

var portsTried atomic.Int64

// FreePort returns a loopback port that nothing listens on, and that no other test of this process gets.
func FreePort(t testing.TB) string {
	t.Helper()
	// Test processes that run at the same time start far apart.
	start := int64(os.Getpid()) * 997
	for tried := portsTried.Add(1); tried <= portCount; tried = portsTried.Add(1) {
		port := strconv.FormatInt(firstPort+(start+tried)%portCount, 10)
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			_ = listener.Close()
			return port
		}
	}
	t.Fatal("no port is free")
	return ""
}
