package host

import (
	"os"
	"strings"
	"testing"
)

func TestVersionsAreThoseOfTheRepository(t *testing.T) {
	for file, wanted := range map[string][]string{
		"go.mod": {strings.Replace(operatorModule, "@", " ", 1) + "\n"},
		"tests/setup.sh": {
			"conda_install kube-" + kubernetesVersion + " kubernetes-server=" + kubernetesVersion,
			setupEnvtest, "use " + kubernetesMinor + ".x",
		},
	} {
		content, err := os.ReadFile("../../../../" + file)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range wanted {
			if !strings.Contains(string(content), text) {
				t.Errorf("%s lacks %q", file, text)
			}
		}
	}
}
