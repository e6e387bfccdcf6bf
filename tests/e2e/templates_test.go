package e2e

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/manual"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// followNew runs hookctl new, and then the commands that it prints, for the test's operator.
// It only builds the hooks that the image would hold. TestTutorialAsWritten builds the image.
func (p *project) followNew(args string) (printed string) {
	p.t.Helper()
	commands := regexp.MustCompile(`(?m)^  \S.*\n`).FindAllString(p.run("hookctl new "+args), -1)
	expectAllIn(p.t, strings.Join(commands, ""), "go test", "run --real", "helm install")
	p.edit("hookset.yaml", testoperator.Hookset, testoperator.Under(p.t))
	return p.run(strings.Replace(strings.Join(commands, ""), "hookctl image", `go build -o "$IMAGE/" ./hooks/...`, 1))
}

func TestReconcilerTemplateFromNewToACluster(t *testing.T) {
	c := start(t)
	p := newGoProject(t, c)
	printed := p.followNew("zones")
	expectAllIn(t, printed, "ok  \texample.com/zones/hooks/zones", "STATUS: deployed")
	expectEqual(t, strings.Count(printed, "+    example.com/zone: west"), "2")

	p.run("helm upgrade zones ./charts/zones --namespace zones --set settings.ZONE_LABEL=region")
	op := p.pod("zones").Start()
	c.Create(node("a"), `metadata: {labels: {topology.kubernetes.io/zone: east}}`)
	c.Await(node("a"), "metadata.labels.region", "east")
	op.ExpectNoErrors()
}

var (
	blog           = hook.Ref{APIVersion: "website.example.com/v1", Kind: "Website", Namespace: "default", Name: "blog"}
	blogDeployment = deploymentRef("default", "blog")
	blogService    = hook.Ref{APIVersion: "v1", Kind: "Service", Namespace: "default", Name: "blog"}
)

const (
	readyCondition = `status.conditions.#(type=="Ready").[status,reason,observedGeneration]`
	containers     = "spec.template.spec.containers"
)

func TestOperatorTemplateFromNewToACluster(t *testing.T) {
	c := start(t)
	p := newGoProject(t, c)
	printed := p.followNew("website --template operator")
	expectAllIn(t, printed, "ok  \texample.com/website/hooks/website", "STATUS: deployed")
	expectEqual(t, strings.Count(printed, "+++ Deployment default/blog"), "2")

	p.run(`helm upgrade website ./charts/website --namespace website --set-string "settings.$1"`, everySecond)
	op := p.pod("website").Start()
	expectAllIn(t, c.Kubectl("{apiVersion: website.example.com/v1, kind: Website, metadata: {name: a.b}, spec: {image: one}}", "create", "--filename=-").Stderr,
		"metadata.name must suit a Service")
	c.Create(blog, "spec: {image: one, replicas: 2}")
	c.Await(blog, `status.conditions.0.message`, "Deployment default/blog waits for its controller")
	c.Expect(blogService, "spec.ports.0.port", "80")
	c.StartControllers()
	c.Await(blog, readyCondition, `["True","Reconciled",1]`)

	c.Kubectl("", "patch", "deployment/blog", "--patch", `spec: {replicas: 5, template: {spec: {containers: [
		{name: sidecar, image: proxy}, {name: web, image: wrong, env: [{name: THEIRS, value: kept}]}]}}}`).OK(t)
	c.Await(blogDeployment, "[spec.replicas,"+containers+".#.image,"+containers+".1.env]", `[2,["proxy","one"],[{"name":"THEIRS","value":"kept"}]]`)
	address := c.Get(blogService).Get("spec.clusterIP").Str
	c.Patch(blogService, `spec: {ports: [{name: http, port: 81}, {name: theirs, port: 90}]}`)
	c.Await(blogService, "spec.[clusterIP,ports.#.port]", `["`+address+`",[80,90]]`)
	c.Delete(blogService)
	c.Await(blogService, "spec.ports.#.port", "[80]")

	c.Patch(blog, "spec: {image: two}")
	// While the ReplicaSets' counts lag, a rollout can look finished and then go on.
	testcluster.Eventually(t, "the Deployment to rest", func() bool {
		version := c.Get(blogDeployment).Get("metadata.resourceVersion").Str
		op.NextOperations("website")
		pods := c.List(inDefault("v1", "Pod", ""))
		isOld := func(pod gjson.Result) bool { return pod.Get("spec.containers.1.image").Str != "two" }
		return len(pods) == 2 && !slices.ContainsFunc(pods, isOld) && c.Get(blogDeployment).Get("metadata.resourceVersion").Str == version
	})
	c.Await(blog, readyCondition, `["True","Reconciled",2]`)
	c.Expect(blogDeployment, "["+containers+".#.image,"+containers+".1.env.0.value,status.availableReplicas]", `[["proxy","two"],"kept",2]`)
	expectNoMoreRequests(t, c, op, "website")

	// The operator's own Deployment is as foreign as any other.
	taken, own := blog, deploymentRef("website", "website")
	taken.Namespace = own.Namespace
	taken.Name = own.Name
	before := c.Get(own).Get("spec").Raw
	c.Create(taken, "spec: {image: one}")
	c.Await(taken, readyCondition, `["False","NameTaken",1]`)
	c.Delete(taken)
	c.Delete(blog)
	c.AwaitGone(blogDeployment)
	c.AwaitGone(blogService)
	c.Expect(own, "spec", before)

	// An upgrade changes the CRD, whatever its text is, and an uninstall keeps it.
	text, err := json.Marshal(awkward + "\n---\n\n end")
	programs.Must(t, err)
	p.edit("hooks/website/crd.yaml", "Image serves HTTP on port 80.", string(text))
	p.run("hookctl chart; helm upgrade website ./charts/website --namespace website; helm uninstall website --namespace website")
	definition := hook.Ref{APIVersion: gadgetCRD.APIVersion, Kind: gadgetCRD.Kind, Name: "websites.website.example.com"}
	c.Expect(definition, "spec.versions.0.schema.openAPIV3Schema.properties.spec.properties.image.description", awkward+"\n---\n\n end")
	p.run("helm install second ./charts/website --set installCRDs=false")
}

// expectNoMoreRequests needs a short HOOKSET_RESYNC.
func expectNoMoreRequests(t *testing.T, c *testcluster.Cluster, op *testoperator.Operator, hooks ...string) {
	t.Helper()
	op.AwaitRest(hooks...)
	requests := len(c.Requests())
	expectEqual(t, op.NextOperations(hooks...), "")
	expectEqual(t, c.Requests()[requests:], "[]")
}

func TestTutorialAsWritten(t *testing.T) {
	c := start(t)
	p := newGoProject(t, c)
	p.imageName = startRegistry(t) + "/website:1"
	for _, block := range manual.Blocks(t, "docs/start/tutorial.md") {
		switch {
		case block.Language == "diff":
			p.run(`git apply "$1"; test -z "$(gofmt -l hooks)"`, tempFile(t, block.Text))
			expectAllIn(t, p.try("go test ./hooks/website -run CRD").Stdout, "crd.yaml is out of date; run go generate")
		case strings.HasPrefix(block.Text, "hookctl image"):
			p.edit("hookset.yaml", "example.com/website:1", p.imageName)
			// Only Go is at hand, and no Docker.
			block.Text = "PATH=" + filepath.Dir(programs.Build(t, "cmd/hookctl")) + ":$(go env GOROOT)/bin\n" + block.Text
			printed := strings.Fields(p.follow(block))
			withDigest := printed[len(printed)-1]
			unpack(t, withDigest, p.image)
		case block.Language == "sh":
			p.follow(block)
		}
		if strings.Contains(block.Text, "helm install") {
			c.StartControllers()
			p.pod("website").WithProgram(filepath.Join(p.image, testoperator.Hookset)).WithElection().Start()
		}
	}
	p.run("go test ./hooks/website")
	c.Expect(blogDeployment, containers+".0.[image,env.#.value]", `["nginx:1.29",["hello","kept"]]`)
}

func TestOperatorTemplateWithAKindOfOnesOwn(t *testing.T) {
	p := newGoProject(t, start(t))
	p.run(`hookctl new tenant --template operator --kind Tenant --group platform.example.com --cluster-scoped
hookctl new policies --template operator --kind NetworkPolicy
hookctl new types --template operator --kind Type
hookctl new objects --template operator --kind Object --cluster-scoped
go mod tidy; go test ./hooks/...`)
	expectEqual(t, p.run("gofmt -l hooks; grep -ril website hooks || true"), "")
	for _, hooks := range []string{"./hooks", "./hooks/..."} {
		expectEqual(t, strings.Count(p.run("hookctl lint --strict "+hooks), ": ok\n"), "4")
	}
	p.run("for crd in hooks/*/crd.yaml; do kubectl apply --filename $crd; done")
	expectEqual(t, p.run("kubectl get crd tenants.platform.example.com --output jsonpath={.spec.scope}"), "Cluster")
	expectAllIn(t, p.run("hookctl run --real ./hooks/tenant --state hooks/tenant/testdata/state.yaml"), "+++ Deployment default/blog", "+++ Tenant blog")
}
