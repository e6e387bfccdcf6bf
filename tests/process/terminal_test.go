package process

import (
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/hookset/hookset/tests/internal/programs"
)

func TestTerminalGetsProgressAndColor(t *testing.T) {
	for env, wantColor := range map[string]bool{"TERM=xterm": true, "NO_COLOR=1": false} {
		cmd := exec.Command(programs.Build(t, "cmd/hookctl"), "run", programs.Hook(t, "set-provider-id"), "--state", programs.Root("cmd/hookctl/demo.yaml"))
		cmd.Env = []string{env}
		terminal, err := pty.Start(cmd)
		must(t, err)
		screen, _ := io.ReadAll(terminal) // Linux ends a terminal's output with an error
		must(t, cmd.Wait())
		must(t, terminal.Close())
		if !strings.Contains(string(screen), "\r\x1b[Kreading objects\r\x1b[K") {
			t.Errorf("with %s, the screen shows no progress: %q", env, screen)
		}
		if strings.Contains(string(screen), "\x1b[32m+  providerID: static://\x1b[0m") != wantColor {
			t.Errorf("with %s, want color=%v, got %q", env, wantColor, screen)
		}
	}
}
