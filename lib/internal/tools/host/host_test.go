package host

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

func needsLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this needs Linux")
	}
}

func TestReservedPortServesAcrossRestartsAndGoesToNobodyElse(t *testing.T) {
	needsLinux(t)
	port, release, err := ReservePort()
	tooltest.Must(t, err)
	defer release()
	address := net.JoinHostPort(Loopback, port)
	for range 2 {
		_, err := net.Dial("tcp", address)
		tooltest.Contains(t, err, "connection refused")
		listener, err := net.Listen("tcp", address)
		tooltest.Must(t, err)
		connection, err := net.Dial("tcp", address)
		tooltest.Must(t, err)
		tooltest.Must(t, errors.Join(connection.Close(), listener.Close()))
	}
	// Linux picks at random among some thousands of ports.
	for range 30_000 {
		listener, err := net.Listen("tcp", Loopback+":0")
		tooltest.Must(t, err)
		tooltest.Must(t, listener.Close())
		if listener.Addr().String() == address {
			t.Fatal("the port was handed out")
		}
	}
}

func TestServerIsIdleOnlyWhileItSleeps(t *testing.T) {
	needsLinux(t)
	cmd := exec.Command("sh", "-c", "read -r _; echo; while :; do :; done")
	input, err := cmd.StdinPipe()
	tooltest.Must(t, err)
	output, err := cmd.StdoutPipe()
	tooltest.Must(t, err)
	server, err := StartServer(cmd)
	tooltest.Must(t, err)
	defer server.Stop()
	for !server.IsIdle() {
		time.Sleep(time.Millisecond)
	}
	_, err = io.WriteString(input, "work\n")
	tooltest.Must(t, err)
	_, err = output.Read(make([]byte, 1))
	tooltest.Must(t, err)
	for look := range 100 {
		if server.IsIdle() {
			t.Errorf("the server counts as idle at look %d, though it is at work", look)
		}
	}
}

func TestRunEndsWhatACommandLeavesBehind(t *testing.T) {
	// The pipe ends only when the child, which holds it, has.
	output, input, err := os.Pipe()
	tooltest.Must(t, err)
	cmd := exec.CommandContext(t.Context(), "sh", "-c", `sleep 3000 & echo started`)
	cmd.Stdout = input
	tooltest.Must(t, errors.Join(Run(cmd), input.Close()))
	printed, err := io.ReadAll(output)
	tooltest.Must(t, err)
	tooltest.Equal(t, string(printed), "started\n")
}

func TestMapKeepsTheOrderAndTheEarliestError(t *testing.T) {
	numbers := []string{"1", "2", "x", "4", "y"}
	tooltest.Equal(t, Map(numbers, strings.ToUpper), "[1 2 X 4 Y]")
	_, err := MapOrFail(numbers, strconv.Atoi)
	tooltest.Contains(t, err, `"x"`)
}

func TestShellQuoteKeepsText(t *testing.T) {
	const text = `it's "$HOME" $(exit 1) \ *` + "\n`"
	printed, err := exec.Command("sh", "-c", "printf %s "+ShellQuote(text)).Output()
	tooltest.Must(t, err)
	tooltest.Equal(t, string(printed), text)
}

func TestMountsRebuildOnlyTheFoldersAboveATarget(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{"above/hidden", "above/beside", "other/file"} {
		tooltest.Must(t, WriteFile(filepath.Join(dir, path), nil, 0o600))
	}
	command := Mounts{dir + "/above/hidden": "/source"}.appendRebuilt(nil, dir)
	tooltest.Equal(t, strings.ReplaceAll(strings.Join(command, " "), dir, ""), "--dev-bind-try /above/beside /above/beside --dev-bind-try /other /other")
}
