// Package supervisor starts this executable again as an operator, whose code it links, and tells what
// that operator does. The operator runs a relay in place of each hook, and the caller runs the hook itself.
package supervisor

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/operator"
	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/real/relay"
)

const (
	hooksFolder = "hooks"
	// relaySocket is no longer than the name of etcd's socket, whose path has been checked.
	relaySocket = "relay"
)

// Options say how the operator runs.
type Options struct {
	Kubeconfig string
	// RealTime keeps the operator's own timing: schedules, executionMinInterval, and the delay before a retry.
	RealTime bool
	// Hookset, if set, selects hookset-operator.
	Hookset *operator.Limits
	// Webhooks are needed if a config has one. The operator then reports Registered, and waits for an empty Command.
	Webhooks *Webhooks
}

// Webhooks say how the operator serves and registers them.
type Webhooks struct {
	Namespace, ConfigurationPrefix string
	// Certificate is a file, and its own CA.
	Certificate, Key              string
	AdmissionPort, ConversionPort string
}

// A Run is the operator's request to run a hook. The operator waits until Finish is called.
type Run struct {
	// Hook is an index of the configs.
	Hook int
	relay.Call
	connection net.Conn
}

// Finish lets the operator go on: with the files that it has named, or with a failure.
func (r Run) Finish(failed bool) {
	var answer relay.Answer
	if failed {
		answer.Failure = hookFailed
	}
	r.answer(answer)
}

func (r Run) isReview() bool {
	contexts, _ := os.ReadFile(r.ContextPath) // the run reports a failure
	return protocol.IsReview(gjson.GetBytes(contexts, "0.type").Str)
}

func (r Run) answer(answer relay.Answer) {
	_ = json.NewEncoder(r.connection).Encode(answer) // the operator may have been stopped
	_ = r.connection.Close()
}

// An Operator is a running shell-operator.
type Operator struct {
	// Reviews are the webhook runs, for which a client waits, and Runs are all others.
	Runs, Reviews <-chan Run
	Reports       <-chan Report

	Process host.Server

	commands *json.Encoder
	stopped  chan struct{}
	undo     []func()
}

// Start gives the operator one hook for each config, in that order.
func Start(options Options, configs [][]byte) (*Operator, error) {
	o := &Operator{stopped: make(chan struct{})}
	if err := o.start(options, configs); err != nil {
		o.Stop()
		return nil, fmt.Errorf("cannot start the operator: %w", err)
	}
	return o, nil
}

// Stop leaves nothing behind.
func (o *Operator) Stop() {
	close(o.stopped)
	for _, undo := range slices.Backward(o.undo) {
		undo()
	}
}

// A Command is carried out in the order of its fields.
type Command struct {
	// Fire queues a run for each schedule that has one of these crontabs.
	Fire []string
	// AwaitQueues waits until every queue is empty, and AwaitSnapshots until every binding has all that the
	// API server has. A Report of the kind Reached answers either, or both.
	AwaitQueues, AwaitSnapshots bool
}

// Send does not wait.
func (o *Operator) Send(c Command) {
	_ = o.commands.Encode(c) // if the operator has ended, a Report says why
}

func fileName(hook int) string { return fmt.Sprintf("%05d", hook) }

func (o *Operator) start(options Options, configs [][]byte) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, removeDir, err := host.TempDir()
	if err != nil {
		return err
	}
	o.undo = append(o.undo, removeDir)
	if err := os.Mkdir(filepath.Join(dir, hooksFolder), 0o700); err != nil {
		return err
	}
	for i := range configs {
		if err := os.Symlink(self, filepath.Join(dir, hooksFolder, fileName(i))); err != nil {
			return err
		}
	}
	listener, err := net.Listen("unix", filepath.Join(dir, relaySocket))
	if err != nil {
		return err
	}
	o.undo = append(o.undo, func() { _ = listener.Close() })
	runs, reviews := make(chan Run), make(chan Run)
	o.Runs = runs
	o.Reviews = reviews
	go o.accept(listener, configs, func(run Run) chan<- Run {
		if options.Webhooks != nil && run.isReview() {
			return reviews
		}
		return runs
	})
	return o.launch(self, setup{Options: options, Dir: dir})
}

func (o *Operator) launch(self string, s setup) error {
	encoded, err := json.Marshal(s)
	if err != nil {
		return err
	}
	output, outputEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = outputEnd.Close() }() // the operator has its own copy
	o.undo = append(o.undo, func() { _ = output.Close() })

	cmd := exec.Command(self)
	cmd.Dir = s.Dir
	// Nothing is inherited, so that no variable can lead it to another cluster.
	cmd.Env = []string{setupVariable + "=" + string(encoded), "HOME=" + s.Dir, "GOCOVERDIR=" + s.Dir, "FLANT_KUBE_CLIENT_IN_MEMORY_DISCOVERY_CACHE=true"}
	cmd.Stdout = outputEnd
	cmd.Stderr = outputEnd
	commands, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	o.commands = json.NewEncoder(commands)
	if o.Process, err = host.StartServer(cmd); err != nil {
		return err
	}
	o.undo = append(o.undo, o.Process.Stop)
	// Reports that nobody reads would stop the operator, and with it a webhook for which the caller waits.
	const unread = 10_000
	reports := make(chan Report, unread)
	o.Reports = reports
	go o.read(output, reports)
	return nil
}

func (o *Operator) accept(listener net.Listener, configs [][]byte, channelFor func(Run) chan<- Run) {
	for {
		connection, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			run := Run{connection: connection}
			err := json.NewDecoder(connection).Decode(&run.Call)
			if err == nil {
				run.Hook, err = strconv.Atoi(run.Name)
			}
			switch {
			case err != nil:
				run.answer(relay.Answer{Failure: err.Error()})
			case run.IsConfig:
				run.answer(relay.Answer{Stdout: string(configs[run.Hook])})
			default:
				select {
				case channelFor(run) <- run:
				case <-o.stopped:
					run.Finish(true)
				}
			}
		}()
	}
}

func (o *Operator) read(output io.Reader, reports chan<- Report) {
	lines := bufio.NewReader(output)
	end := Report{Kind: Ended, Cause: "no reason was given"}
	for {
		line, err := lines.ReadString('\n')
		var report Report
		switch {
		case err != nil:
			report = end
		case strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: "): // from Go's runtime
			end.Cause = strings.TrimSpace(line)
			continue
		case json.Unmarshal([]byte(line), &report) != nil || report.Kind == 0:
			continue
		case report.Kind == Ended:
			end = report
			continue
		}
		select {
		case reports <- report:
		case <-o.stopped:
			return
		}
		if err != nil {
			return
		}
	}
}
