package scaffold

import (
	"slices"
	"strings"
)

// commands are what a user runs next, from the module's root.
type commands struct {
	try, ship []string
	// hasDockerfile is false in a module that was there before, whose image is its own affair.
	hasDockerfile bool
	image         string
}

func (p Project) commands(root string) commands {
	hook, image := "./hooks/"+p.Name, "example.com/"+p.Name+":1"
	state := " --state hooks/" + p.Name + "/testdata/state.yaml"
	c := commands{
		hasDockerfile: root == "", image: image,
		try: []string{"go mod tidy", "go test " + hook, "hookctl run " + hook + state, "hookctl run --real " + hook + state},
		ship: []string{
			"hookctl chart " + hook + " --image " + image + " --out charts/" + p.Name,
			"helm install " + p.Name + " ./charts/" + p.Name + " --namespace " + p.Name + " --create-namespace",
		},
	}
	if root != "" && root != "." {
		c.try = slices.Insert(c.try, 0, "cd "+root)
	}
	return c
}

func (c commands) shipping(l library) []string {
	var build []string
	if l.folder != "" {
		build = append(build, "go mod vendor") // the clone is outside Docker's build context
	}
	if c.hasDockerfile {
		build = append(build, "docker buildx build --push --tag "+c.image+" .")
	}
	return append(build, c.ship...)
}

func (c commands) shippingTitle() string {
	if c.hasDockerfile {
		return "To install it in a cluster, with your own image name:"
	}
	return "To install it in a cluster, build an image with the hook in /hooks, and with that image's name:"
}

func (c commands) text(l library) string {
	const indent = "\n  "
	return "Next:" + indent + strings.Join(c.try, indent) + "\n\n" + c.shippingTitle() + indent + strings.Join(c.shipping(l), indent) + "\n"
}

func (c commands) markdown(l library) string {
	block := func(lines []string) string { return "\n\n```sh\n" + strings.Join(lines, "\n") + "\n```\n" }
	return "To test the hook, and see what it does to the example state in memory and on a real API server:" + block(c.try) +
		"\n" + c.shippingTitle() + block(c.shipping(l))
}
