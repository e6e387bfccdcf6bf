package relay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

// The test's own executable becomes the relay through its init, as hookctl's does.
func TestRelayPassesOnTheCallAndTheAnswer(t *testing.T) {
	dir, err := os.MkdirTemp("", "relay") // short enough for a socket, unlike t.TempDir
	tooltest.Must(t, err)
	defer func() { _ = os.RemoveAll(dir) }()
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	tooltest.Must(t, err)
	defer func() { _ = listener.Close() }()
	self, err := os.Executable()
	tooltest.Must(t, err)

	for answer, want := range map[Answer]string{{Stdout: "config"}: "config 0", {Failure: "failed"}: "failed 1"} {
		var printed bytes.Buffer
		cmd := &exec.Cmd{
			Path: self, Args: []string{"/hooks/00007", "--config"}, Stdout: &printed, Stderr: &printed,
			Env: []string{SocketVariable + "=" + listener.Addr().String(), "BINDING_CONTEXT_PATH=/context", "GOCOVERDIR=" + dir},
		}
		tooltest.Must(t, cmd.Start())
		connection, err := listener.Accept()
		tooltest.Must(t, err)
		var call Call
		tooltest.Must(t, errors.Join(json.NewDecoder(connection).Decode(&call), json.NewEncoder(connection).Encode(answer), connection.Close()))
		if want := (Call{Name: "00007", IsConfig: true, ContextPath: "/context"}); call != want {
			t.Errorf("the call is %+v", call)
		}
		_ = cmd.Wait() // the status is checked
		tooltest.Equal(t, fmt.Sprint(&printed, " ", cmd.ProcessState.ExitCode()), want)
	}
}
