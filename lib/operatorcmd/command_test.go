package operatorcmd

import (
	"testing"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/spf13/cobra"

	"github.com/hookset/hookset/lib/internal/operator"
	"github.com/hookset/hookset/lib/internal/tooltest"
)

func TestFlagWinsOverVariable(t *testing.T) {
	t.Setenv("HOOKSET_LEASE", "variable")
	t.Setenv("HOOKSET_LEADER_ELECT", "true")
	t.Setenv("HOOKSET_PARALLEL_WRITES", "")
	var o options
	start := new(cobra.Command)
	tooltest.Must(t, o.bind(start))
	tooltest.Must(t, start.ParseFlags([]string{"--lease=flag"}))
	if want := (options{leaderElect: true, lease: "flag", limits: operator.DefaultLimits}); o != want {
		t.Errorf("got %+v, want %+v", o, want)
	}
}

func TestMistakeIsRefusedBeforeTheStart(t *testing.T) {
	t.Setenv("SHELL_OPERATOR_LISTEN_ADDRESS", "127.0.0.1")
	tooltest.Contains(t, execute([]string{"begin"}, log.NewNop()), `unknown command "begin"`)
	tooltest.Contains(t, execute([]string{"--validating-webhook-failure-policy=ignore"}, log.NewNop()), "must be 'Fail' or 'Ignore'")
	t.Setenv("HOOKSET_PPROF_PORT", "65536")
	tooltest.Contains(t, execute([]string{"start"}, log.NewNop()), `HOOKSET_PPROF_PORT="65536"`)
}
