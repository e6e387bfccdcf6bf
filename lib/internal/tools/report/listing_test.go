package report

import (
	"testing"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

func TestFilterIsLaidOutByItsSyntax(t *testing.T) {
	for filter, want := range map[string]string{
		`if .a==1 and .b==" and (try " and (.c and .d) then .e=2 else . end|.f=3`: "if .a == 1\nand .b == \" and (try \"\nand (.c and .d)\nthen .e = 2 else . end\n| .f = 3",
		`if .a then 1 end`: "if .a\nthen 1 end",
		`.a=1|.b=2`:        `.a=1|.b=2`,
		`if (`:             `if (`,
	} {
		tooltest.Equal(t, layOut(filter), want)
	}
}
