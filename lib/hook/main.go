package hook

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// Main runs h as the process's command line asks, and exits: 0 on success, 1 with one line on
// stderr on failure, and 2 for a command line that it does not know.
func Main(h Hook) {
	p := &process{h, os.Args[0], os.Getenv, os.Stdout, os.Stderr}
	os.Exit(p.main(os.Args[1:]))
}

// process is a hook with everything that it may touch, so that tests can stand in for the system.
type process struct {
	hook           Hook
	executable     string
	getenv         func(string) string
	stdout, stderr io.Writer
}

func (p *process) main(args []string) int {
	p.stderr = p.hidingSecrets(p.stderr)
	var command func() error
	switch argument := strings.Join(args, " "); {
	case len(args) == 0:
		command = p.run
	case argument == protocol.ConfigFlag:
		command = p.printConfig
	case argument == protocol.DescribeFlag:
		command = p.printDescription
	case argument == "--version":
		command = func() error { return p.print(p.hook.Name + " " + Version() + "\n") }
	case argument == "--help" || argument == "-h":
		command = func() error { return p.print(help(&p.hook)) }
	default:
		_, _ = fmt.Fprintf(p.stderr, "%s: unknown arguments %q\n%s", p.hook.Name, args, usage(&p.hook))
		return protocol.UsageStatus
	}
	if err := protect(command); err != nil {
		_, _ = fmt.Fprintf(p.stderr, "%s: %s\n", p.hook.Name, oneLine(err.Error()))
		return 1
	}
	return 0
}

// setup returns an empty Job for a disabled hook, whose own settings then do not matter, unless it goes on converting.
func (p *process) setup() (Job, Settings, error) {
	if err := p.hook.validate(); err != nil {
		return Job{}, Settings{}, err
	}
	settings, err := readSettings(&p.hook, p.executable, p.getenv)
	if err != nil {
		return Job{}, settings, err
	}
	if settings.disabled {
		job := p.hook.conversionsWhileDisabled(settings)
		settings.disabled = len(job.bindings) == 0
		settings.onlyConverts = !settings.disabled
		return job, settings, nil
	}
	job, err := p.hook.Setup(settings)
	if err != nil {
		return Job{}, settings, err
	}
	if job.Off != "" {
		settings.disabled = true
		return Job{Off: job.Off}, settings, nil
	}
	if job.Queue == "" && !job.Blocking {
		job.Queue = p.hook.Name
	}
	if err := job.bindWebhooks(settings); err != nil {
		return Job{}, settings, err
	}
	job.extend()
	job.watchStart()
	return job, settings, job.validate()
}

func (p *process) printConfig() error {
	job, settings, err := p.setup()
	if err != nil {
		return err
	}
	if path := p.getenv(protocol.NotesPath); path != "" {
		description := describe(&p.hook, &job, settings)
		if err := writeFile(path, []byte(encode(protocol.Notes{Description: &description}))); err != nil {
			return err
		}
	}
	if settings.disabled {
		return p.printJSON(disabledConfig)
	}
	return p.printJSON(newBindingConfig(p.hook.Name, &job, settings))
}

func (p *process) printDescription() error {
	job, settings, err := p.setup()
	if err != nil {
		return err
	}
	p.stdout = p.hidingSecrets(p.stdout)
	return p.printJSON(describe(&p.hook, &job, settings))
}

// printJSON keeps to what YAML allows too, since the operator reads a config as YAML.
func (p *process) printJSON(value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return p.print(yamlSafe(text.String()))
}

func (p *process) print(text string) error {
	_, err := io.WriteString(p.stdout, text)
	return err
}
