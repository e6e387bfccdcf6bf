// Package relay is the program that the real operator takes for each hook. It passes the call on to the
// process that has started the operator, which runs the hook with its usual limits and keeps its log.
//
// That program is this executable under another name. The package imports little, so that its init
// comes before those of the operator's packages, which take tens of milliseconds.
package relay

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// SocketVariable turns this executable into the relay, and names the socket to call.
const SocketVariable = "HOOKCTL_RELAY"

// A Call is what the operator wants of a hook.
type Call struct {
	// Name is that of the file which the operator has run.
	Name     string
	IsConfig bool
	// These are the operator's files for a run.
	ContextPath, OperationsPath, MetricsPath, AdmissionPath, ConversionPath string
}

// An Answer is what the relay prints, and how it exits.
type Answer struct {
	Stdout string
	// Failure, if set, goes to stderr with the exit status 1.
	Failure string
}

func init() {
	socket := os.Getenv(SocketVariable)
	if socket == "" {
		return
	}
	answer, err := ask(socket)
	if err != nil {
		answer.Failure = "the relay has failed: " + err.Error()
	}
	fmt.Print(answer.Stdout)
	if answer.Failure != "" {
		fmt.Fprint(os.Stderr, answer.Failure)
		os.Exit(1)
	}
	os.Exit(0)
}

func ask(socket string) (answer Answer, _ error) {
	connection, err := net.Dial("unix", socket)
	if err != nil {
		return answer, err
	}
	call := Call{
		Name: filepath.Base(os.Args[0]), IsConfig: len(os.Args) > 1,
		ContextPath: os.Getenv(protocol.ContextPath), OperationsPath: os.Getenv(protocol.OperationsPath), MetricsPath: os.Getenv(protocol.MetricsPath),
		AdmissionPath: os.Getenv(protocol.AdmissionPath), ConversionPath: os.Getenv(protocol.ConversionPath),
	}
	if err := json.NewEncoder(connection).Encode(call); err != nil {
		return answer, err
	}
	err = json.NewDecoder(connection).Decode(&answer)
	return answer, err
}
