package chart

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tooltest"
)

func TestChartHasTheAlertsOfTheOperatorAndOfItsOwnHooks(t *testing.T) {
	var c Chart
	c.Installation.Hooks = []*program.Hook{{Described: true, Description: protocol.Description{Name: "seed-sync"}}}
	rules, err := c.rules()
	tooltest.Must(t, err)
	var prefixes []string
	for _, rule := range rules {
		prefixes = append(prefixes, fmt.Sprint(rule["alert"])[:4])
	}
	tooltest.Equal(t, slices.Compact(prefixes), "[Hook Seed]")
}
