package spelling

import (
	"testing"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

func TestMeant(t *testing.T) {
	for typed, want := range map[string]string{"Secert": "Secret", "secret": "Secret", "Secrets": "Secrets", "Nod": "Node", "No": "", "Gadget": ""} {
		tooltest.Equal(t, Meant(typed, []string{"Secret", "Secrets", "Node"}), want)
	}
}
