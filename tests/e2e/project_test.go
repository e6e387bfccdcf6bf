package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/manual"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// A project is a user's terminal, in an empty folder outside this module.
type project struct {
	t          *testing.T
	cluster    *testcluster.Cluster
	dir, image string
	env        []string
	// preamble comes before all commands, and imageName takes the place of the image that a page names.
	preamble, imageName string
}

func newProject(t *testing.T, c *testcluster.Cluster) *project {
	t.Helper()
	p := newProjectWithoutCluster(t)
	p.use(c)
	return p
}

func (p *project) use(c *testcluster.Cluster) {
	p.cluster = c
	p.env = append(p.env, "KUBECONFIG="+c.AdminKubeconfig)
}

func newProjectWithoutCluster(t *testing.T) *project {
	t.Helper()
	p := &project{t: t, dir: t.TempDir(), image: t.TempDir()}
	own := t.TempDir()
	path := []string{filepath.Dir(programs.Build(t, "cmd/hookctl")), os.Getenv("KUBEBUILDER_ASSETS"), os.Getenv("PATH")}
	p.env = append(os.Environ(), "PATH="+strings.Join(path, ":"), "IMAGE="+p.image, "KUBECONFIG="+os.DevNull,
		"KUBECACHEDIR="+own, "HELM_CACHE_HOME="+own, "HELM_CONFIG_HOME="+own, "HELM_DATA_HOME="+own)
	return p
}

// newGoProject has the same folder in each run of a test, or Go would compile the vendored packages anew.
// Another run of the tests waits for that folder.
func newGoProject(t *testing.T, c *testcluster.Cluster) *project {
	dir := filepath.Join(os.TempDir(), fmt.Sprint("hookset-projects-", os.Getuid()), t.Name())
	programs.Must(t, os.MkdirAll(filepath.Dir(dir), 0o700))
	lock, err := os.Create(dir + ".lock")
	programs.Must(t, err)
	t.Cleanup(func() { programs.Must(t, errors.Join(os.RemoveAll(dir), lock.Close())) })
	programs.Must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	programs.Must(t, errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)))
	p := newProject(t, c)
	p.dir = dir
	return p
}

// try runs shell commands until one fails. The folder in which they end is that of the next call.
func (p *project) try(commands string, args ...string) programs.Result {
	p.t.Helper()
	last := filepath.Join(p.t.TempDir(), "folder")
	cmd := exec.CommandContext(p.t.Context(), "sh", append([]string{"-ec", p.preamble + commands + "\npwd >\"$0\"", last}, args...)...)
	cmd.Dir = p.dir
	cmd.Env = p.env
	result := programs.Finish(p.t, cmd)
	if result.Exit == 0 {
		p.dir = strings.TrimSpace(programs.ReadFile(p.t, last))
	}
	return result
}

func (p *project) run(commands string, args ...string) string {
	p.t.Helper()
	return p.try(commands, args...).OK(p.t)
}

// edit replaces the first occurrence of a text in a file.
func (p *project) edit(name, old, replacement string) {
	p.t.Helper()
	path := filepath.Join(p.dir, name)
	text := programs.ReadFile(p.t, path)
	expectAllIn(p.t, text, old)
	programs.Must(p.t, os.WriteFile(path, []byte(strings.Replace(text, old, replacement, 1)), 0o600))
}

var exampleImage = regexp.MustCompile(`example\.com/\w+:1\b`)

// follow runs a page's commands, and checks that they print what the page shows.
func (p *project) follow(block manual.Block) string {
	p.t.Helper()
	block.Text = exampleImage.ReplaceAllString(block.Text, p.imageName)
	block.Output = exampleImage.ReplaceAllString(block.Output, p.imageName)
	printed := p.run("exec 2>&1\n" + block.Text)
	block.ExpectOutput(p.t, printed)
	return printed
}

// pod prepares the operator of a release that has the name of its namespace and its hook.
func (p *project) pod(name string) *testoperator.Operator {
	p.t.Helper()
	binary := filepath.Join(p.image, name)
	p.cluster.AddWorker()
	testcluster.Eventually(p.t, "the roles to take effect", func() bool {
		return p.try(`hookctl doctor "$1" --as "$2"`, binary, name+"/"+name).Exit == 0
	})
	return testoperator.Pod(p.t, p.cluster, deploymentRef(name, name), binary)
}

func deploymentRef(namespace, name string) hook.Ref {
	return hook.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: namespace, Name: name}
}
