package scaffold

import (
	"fmt"
	"strings"

	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/install"
)

// commands are what a user runs next.
type commands struct {
	try, ship []string
	shipTitle string
}

// commands takes the root that moduleRoot gives. hasOwnFile is set if an earlier hookset.yaml stays.
func (p Project) commands(root string, hasOwnFile bool) commands {
	hook := "./hooks/" + p.Name
	state := " --state hooks/" + p.Name + "/testdata/state.yaml"
	if p.Template == Webhook {
		state += " --then apply=hooks/" + p.Name + "/testdata/pods.yaml"
	}
	c := commands{shipTitle: "To install it in a cluster, put your own image name into " + install.FileName + ", and then:", ship: []string{"hookctl image", "hookctl chart"}}
	if root != "" && root != "." {
		c.try = append(c.try, "cd "+root)
	}
	c.try = append(c.try, "go mod tidy", "go test "+hook, "hookctl run "+hook+state, "hookctl run --real "+hook+state)
	if hasOwnFile {
		c.shipTitle = "To install it in a cluster, see that " + install.FileName + " covers it and has a new image name. Upgrade your release after:"
	} else {
		c.ship = append(c.ship, "helm install "+p.Name+" ./charts/"+p.Name+" --namespace "+p.Name+" --create-namespace")
	}
	return c
}

// config is the text of hookset.yaml. A new module has only this hook, and the later ones that are to go with it.
func (p Project) config(root string) string {
	hooks, crds := "./hooks", ""
	if root != "" {
		hooks += "/" + p.Name
	}
	if p.Template == Operator {
		crds = "crds: true\n"
	}
	return fmt.Sprintf(`# What hookctl plan, image, manifests, chart and doctor work on.
# See %sdocs/reference/hookset-yaml.md
hooks: [%s]
image: example.com/%[3]s:1
namespace: %[3]s
name: %[3]s
operator: hookset-operator
%ssettings: {}
`, host.OwnFiles, hooks, p.Name, crds)
}

func (c commands) text() string {
	const indent = "\n  "
	return "Next:" + indent + strings.Join(c.try, indent) + "\n\n" + c.shipTitle + indent + strings.Join(c.ship, indent) + "\n"
}

func (c commands) markdown() string {
	block := func(lines []string) string { return "\n\n```sh\n" + strings.Join(lines, "\n") + "\n```\n" }
	return "To test the hook, and see what it does to the example state in memory and on a real API server:" + block(c.try) +
		"\n" + c.shipTitle + block(c.ship)
}
