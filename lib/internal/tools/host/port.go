package host

import (
	"cmp"
	"fmt"
	"net/netip"
	"runtime"
	"strconv"
	"sync"
	"syscall"
)

// Loopback is the only address on which anything listens.
const Loopback = "127.0.0.1"

// ReservePort returns a port for a server that takes only a number, and may be restarted. A socket stays bound
// to the port without listening, so Linux hands the port to nobody else. A server in Go can still listen there,
// since both sockets have SO_REUSEADDR. Other systems would refuse that, so there the port is released at once.
func ReservePort() (port string, release func(), _ error) {
	syscall.ForkLock.RLock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(socket)
	syscall.ForkLock.RUnlock()
	if err != nil {
		return "", nil, err
	}
	release = sync.OnceFunc(func() { _ = syscall.Close(socket) })
	optionErr := syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	bindErr := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: netip.MustParseAddr(Loopback).As4()})
	address, nameErr := syscall.Getsockname(socket)
	if err := cmp.Or(optionErr, bindErr, nameErr); err != nil {
		release()
		return "", nil, fmt.Errorf("cannot reserve a port: %w", err)
	}
	if runtime.GOOS != "linux" {
		release()
	}
	return strconv.Itoa(address.(*syscall.SockaddrInet4).Port), release, nil
}
