package scaffold

import "strings"

// commands are what a user runs next.
type commands struct {
	try, ship []string
	shipTitle string
}

// commands takes the root that moduleRoot gives. A module that was there before has an image of its own.
func (p Project) commands(root string, l library) commands {
	hook, image := "./hooks/"+p.Name, "example.com/"+p.Name+":1"
	state := " --state hooks/" + p.Name + "/testdata/state.yaml"
	if p.Template == Webhook {
		state += " --then apply=hooks/" + p.Name + "/testdata/pods.yaml"
	}
	c := commands{shipTitle: "To install it in a cluster, build an image with the hook in /hooks, and with that image's name:"}
	if root != "" && root != "." {
		c.try = append(c.try, "cd "+root)
	}
	c.try = append(c.try, "go mod tidy", "go test "+hook, "hookctl run "+hook+state, "hookctl run --real "+hook+state)
	if l.folder != "" {
		c.ship = append(c.ship, "go mod vendor") // the clone is outside Docker's build context
	}
	if root == "" {
		c.shipTitle = "To install it in a cluster, with your own image name:"
		c.ship = append(c.ship, "docker buildx build --push --tag "+image+" .")
	}
	c.ship = append(c.ship,
		"hookctl chart "+hook+" --image "+image+" --out charts/"+p.Name,
		"helm install "+p.Name+" ./charts/"+p.Name+" --namespace "+p.Name+" --create-namespace")
	return c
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
