package operator

import (
	"context"
	"crypto/rand"
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/flant/shell-operator/pkg/hook"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/runfiles"
)

// A description is what the operator knows of a hook besides its bindings. That of a script is empty.
type description struct {
	protocol.Description
	// isOlder marks a hook on a release of lib/hook that gives the operator no Description.
	isOlder bool
}

func (d description) isScript() bool { return d.Name == "" && !d.isOlder }

// DescribeHooks must come before Start. It asks each hook for its config again, and one on lib/hook then leaves a
// Description in its notes. A script could take any other argument for a run.
func (o *Operator) DescribeHooks(ctx context.Context) {
	o.descriptions = map[string]description{}
	for _, h := range o.hooks() {
		o.descriptions[h.Name] = o.describe(ctx, h)
	}
}

func (o *Operator) describe(ctx context.Context, h *hook.Hook) description {
	files := runfiles.Files{}
	files.Offer(h.TmpDir, runFilePrefix+rand.Text()+"-", protocol.NotesPath)
	defer files.Remove()
	ctx, cancel := context.WithTimeout(ctx, o.limits.HookTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, h.Path, protocol.ConfigFlag)
	cmd.Dir = filepath.Clean(strings.TrimSuffix(h.Path, h.Name))
	cmd.Env = append(os.Environ(), protocol.NotesPath+"="+files[protocol.NotesPath])
	cmd.WaitDelay = time.Second
	_ = cmd.Run() // without notes, its executable decides
	if notes := files.Notes(); notes != nil && notes.Description != nil {
		return description{Description: *notes.Description}
	}
	return description{isOlder: linksLibrary(h.Path)}
}

func linksLibrary(path string) bool {
	info, err := buildinfo.ReadFile(path)
	return err == nil && slices.ContainsFunc(append(info.Deps, &info.Main), func(module *debug.Module) bool {
		return strings.HasPrefix(reflect.TypeFor[protocol.Notes]().PkgPath(), module.Path+"/")
	})
}
