package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// startPrometheus scrapes an operator, with the manual's rules. The function that it returns names the alerts whose
// condition holds, which fire once it has held for long enough.
func startPrometheus(t *testing.T, op *testoperator.Operator) func() []string {
	t.Helper()
	if _, err := exec.LookPath("prometheus"); err != nil {
		t.Skip("skipped: prometheus is missing; tests/run gets it if micromamba is installed")
	}
	config := tempFile(t, fmt.Sprintf(`{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [%q],
  scrape_configs: [{job_name: operator, static_configs: [{targets: [%q]}]}]}`, programs.Root("lib/internal/tools/install/chart/alerts.yaml"), op.Address()))
	data := t.TempDir()
	server := testoperator.Command(t, func(port string) *exec.Cmd {
		return exec.Command("prometheus", "--config.file="+config, "--storage.tsdb.path="+data, "--web.listen-address=127.0.0.1:"+port)
	}).Start()
	return func() (names []string) {
		for _, name := range gjson.Get(server.Fetch("/api/v1/alerts"), "data.alerts.#.labels.alertname").Array() {
			names = append(names, name.Str)
		}
		return names
	}
}

func TestAlertsOnTheOperator(t *testing.T) {
	c := start(t)
	op := testoperator.Shell(t, c, []string{setProviderID}, eventsOnly)
	alerts := startPrometheus(t, op)
	await := func(alert string) {
		t.Helper()
		testcluster.Eventually(t, "the alert "+alert, func() bool { return slices.Contains(alerts(), alert) })
	}
	await("HookOperatorDown")
	op.Start()
	op.AwaitRuns(setProviderID, 1)
	testcluster.Eventually(t, "all alerts to end", func() bool { return len(alerts()) == 0 })

	// A watch that is open outlasts its rights.
	c.Kubectl("", "delete", "clusterrolebinding", "hookset:hookset").OK(t)
	c.Restart(func() {})
	await("HookWatchFails")

	op.Kill()
	await("HookOperatorDown")
	op.Start()
	await("HookWatchCannotStart")
}
