package chart

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/internal/core/contract"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

func TestACatalogAddsAlertsToThoseOnTheOperator(t *testing.T) {
	c := Chart{Alerts: map[string]string{"mine": "[{alert: Mine}]", "other": "[{alert: Other}]"}}
	c.Installation.Hooks = []*program.Hook{{Description: contract.Description{Name: "mine"}}}
	rules, err := c.rules()
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range rules[:len(rules)-1] {
		if name := fmt.Sprint(rule["alert"]); !strings.HasPrefix(name, "Hook") {
			t.Errorf("the chart has the alert %s", name)
		}
	}
	if first, last := rules[0]["alert"], rules[len(rules)-1]["alert"]; first != "HookOperatorDown" || last != "Mine" {
		t.Errorf("the alerts go from %s to %s", first, last)
	}
}
