package program

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/host"
)

// Access is how a hook's own client, such as kubectl, reaches a cluster. The zero value means a stub.
type Access struct {
	// Home is a folder from NewHome.
	Home string
	// Tools is a folder to search after PATH.
	Tools string
	// Account is a folder with a Pod's token, ca.crt and namespace, for the API server at Port on loopback.
	Account, Port string
}

// Kubeconfig is where the one kubeconfig for hooks belongs.
func (a Access) Kubeconfig() string {
	if a.Home == "" {
		return os.DevNull
	}
	return filepath.Join(a.Home, ".kube", "config")
}

// NewHome makes a home folder in dir that links to all of the user's own but .kube. Many clients
// read ~/.kube/config whatever KUBECONFIG says, and many interpreters need the rest of the folder.
func NewHome(dir string) (string, error) {
	home := filepath.Join(dir, "home")
	for _, folder := range []string{home, filepath.Join(home, ".kube")} {
		if err := os.Mkdir(folder, 0o700); err != nil {
			return "", err
		}
	}
	own := os.Getenv("HOME")
	entries, _ := os.ReadDir(own) // there may be no home
	for _, entry := range entries {
		if entry.Name() == ".kube" {
			continue
		}
		if err := os.Symlink(filepath.Join(own, entry.Name()), filepath.Join(home, entry.Name())); err != nil {
			return "", err
		}
	}
	return home, nil
}

// overrides are the variables that the hook does not inherit, as NAME=VALUE.
func (l Launch) overrides(prepared files) []string {
	own := []string{protocol.Operator + "=" + l.operator(), "KUBECONFIG=" + l.Access.Kubeconfig()}
	if l.Access.Home != "" {
		own = append(own, "HOME="+l.Access.Home)
	}
	if l.Access.Account != "" {
		own = append(own, "KUBERNETES_SERVICE_HOST="+host.Loopback, "KUBERNETES_SERVICE_PORT="+l.Access.Port)
	}
	return slices.Concat(l.Settings, own, prepared.variables)
}

// droppedPrefixes start the variables that name a cluster to kubectl, Helm or a client, or files to a hook.
var droppedPrefixes = []string{"KUBERNETES_SERVICE_", "KUBERNETES_MASTER=", "KUBECACHEDIR=", "HELM_KUBE", "VALUES_"}

func (l Launch) drops(variable string) bool {
	dropped := slices.ContainsFunc(droppedPrefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	return dropped || (l.Hermetic && strings.HasPrefix(variable, protocol.Prefix))
}

func (l Launch) unsetArguments() (arguments []string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); l.drops(variable) {
			arguments = append(arguments, "-u", name)
		}
	}
	return arguments
}

func (l Launch) environment(prepared files) []string {
	inherited := slices.DeleteFunc(os.Environ(), l.drops)
	if l.Access.Tools != "" {
		inherited = append(inherited, "PATH="+os.Getenv("PATH")+string(os.PathListSeparator)+l.Access.Tools)
	}
	return append(inherited, l.overrides(prepared)...)
}

// A staging shows a program the paths of the operator's Pod. It is empty for one that needs none.
type staging struct {
	// command goes in front of the program.
	command []string
	// lack says why there is no command. The program is still worth running, since it may not use the paths.
	lack string
}

func (s staging) explain(err error) error {
	if err == nil || s.lack == "" {
		return err
	}
	return fmt.Errorf("%w\n%s", err, s.lack)
}

func (l Launch) stage(h *Hook) staging {
	view := host.Mounts{}
	maps.Copy(view, l.Mounts)
	if l.Access.Account != "" && !h.Described {
		view[host.AccountPath] = l.Access.Account
	}
	if h.mentions.exist() {
		view[host.HooksPath] = h.root
	}
	if len(view) == 0 {
		return staging{}
	}
	var command []string
	var err error
	if h.mentions.shellLib {
		err = view.AddShellLib(l.ShellLib)
	}
	if err == nil {
		command, err = view.Command(h.mentions.exist() || len(l.Mounts) > 0)
	}
	switch {
	case err == nil:
		return staging{command: command}
	case len(l.Mounts) > 0:
		return staging{lack: fmt.Sprintf("it cannot be shown the folders of --mount: %v", err)}
	case h.mentions.exist():
		return staging{lack: fmt.Sprintf("it cannot be shown %s, %s and %s as the operator's image has them: %v", host.HooksPath, host.ShellLibPath, host.FrameworkPath, err)}
	}
	return staging{}
}
