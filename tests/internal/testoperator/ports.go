package testoperator

import (
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
)

// ReservePort returns a loopback port that refuses connections until a server in Go listens there. For as long as
// the test runs, a socket stays bound to the port, so Linux hands it to nobody else. Both sockets have SO_REUSEADDR.
// Other systems would not let the server listen, so there the port is released at once.
func ReservePort(t testing.TB) string {
	t.Helper()
	syscall.ForkLock.RLock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(socket)
	syscall.ForkLock.RUnlock()
	programs.Must(t, err)
	release := func() { _ = syscall.Close(socket) }
	if runtime.GOOS == "linux" {
		t.Cleanup(release)
	} else {
		defer release()
	}
	programs.Must(t, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	programs.Must(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	address, err := syscall.Getsockname(socket)
	programs.Must(t, err)
	return strconv.Itoa(address.(*syscall.SockaddrInet4).Port)
}
