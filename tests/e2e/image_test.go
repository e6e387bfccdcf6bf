package e2e

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/tests/internal/manual"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// A builder is buildah with a store of its own.
type builder struct {
	t   *testing.T
	dir string
}

func (b builder) command(args ...string) *exec.Cmd {
	cmd := exec.Command("buildah", append([]string{"--root", b.dir + "/store", "--runroot", b.dir + "/run", "--storage-driver", "vfs"}, args...)...)
	cmd.Env = append(os.Environ(), "BUILDAH_ISOLATION=chroot")
	return cmd
}

func (b builder) run(args ...string) string {
	b.t.Helper()
	return strings.TrimSpace(programs.Finish(b.t, b.command(args...)).OK(b.t))
}

// base makes an image of local files, given by their path in it.
func (b builder) base(name string, files map[string]string, config ...string) {
	container := b.run("from", "scratch")
	root := b.run("mount", container)
	for inImage, local := range files {
		programs.WriteFile(b.t, filepath.Join(root, inImage), programs.ReadFile(b.t, local))
	}
	programs.Must(b.t, os.Mkdir(root+"/tmp", 0o777))
	programs.Must(b.t, os.Chmod(root+"/tmp", 0o777|os.ModeSticky))
	b.run(append(append([]string{"config"}, config...), container)...)
	b.run("commit", "--rm", container, name)
}

func needsBuildah(t *testing.T) {
	if os.Getenv("HOOKSET_TEST_IMAGE") == "" {
		t.Skip("skipped: running an image needs buildah and root; tests/image runs it")
	}
}

// TestImage builds the real Dockerfile, and that of hookctl new, on stand-ins for their two base images.
func TestImage(t *testing.T) {
	needsBuildah(t)
	c := start(t)
	b := builder{t, t.TempDir()}
	goEnv := strings.Fields(programs.Finish(t, exec.Command("go", "env", "GOROOT", "GOMODCACHE", "GOCACHE")).OK(t))
	shell := map[string]string{"/bin/sh": "/bin/sh"}
	for _, library := range regexp.MustCompile(`/\S+`).FindAllString(programs.Exec(t, nil, "ldd", "/bin/sh").Stdout, -1) {
		shell[library] = library
	}
	b.base("go-stand-in", shell, "--env=PATH=/go/bin:/bin", "--env=GOMODCACHE=/modules", "--env=GOCACHE=/cache", "--env=GOPROXY=off", "--env=GOTOOLCHAIN=local")
	// Like the official image, this one has no C library that a dynamic binary could use.
	b.base("operator-stand-in", map[string]string{"/shell-operator": filepath.Join(os.Getenv(testcluster.OperatorsEnv), "shell-operator")},
		"--env=SHELL_OPERATOR_HOOKS_DIR=/hooks", "--env=LOG_TYPE=json", `--entrypoint=["/shell-operator"]`, "--cmd=start")
	build := func(image, dir string, args ...string) (container string) {
		b.run(append(append([]string{
			"build", "--pull-never", "--tag=" + image, "--build-arg=VERSION=v9.9.9",
			"--build-arg=GO_IMAGE=localhost/go-stand-in", "--build-arg=OPERATOR_IMAGE=localhost/operator-stand-in",
			"--volume=" + goEnv[0] + ":/go:ro", "--volume=" + goEnv[1] + ":/modules:ro", "--volume=" + goEnv[2] + ":/cache",
		}, args...), dir)...)
		return b.run("from", "--pull-never", image)
	}

	otherArch, otherMachine := "arm64", elf.EM_AARCH64
	if runtime.GOARCH == otherArch {
		otherArch = "amd64"
		otherMachine = elf.EM_X86_64
	}
	// Not --platform, which in buildah 1.28 overrides the build stage's own.
	root := b.run("mount", build("binaries", programs.Root(), "--target=hooks", "--build-arg=TARGETARCH="+otherArch))
	for _, name := range programs.AllHooks {
		binary, err := elf.Open(filepath.Join(root, "hooks", name))
		programs.Must(t, err)
		if binary.Machine != otherMachine || binary.Section(".symtab") != nil || binary.Section(".interp") != nil {
			t.Errorf("%s is not a static, stripped %s binary", name, otherArch)
		}
		programs.Must(t, binary.Close())
	}

	p := newProject(t, c)
	p.run("hookctl new website --template operator; go mod tidy; go mod vendor")
	expectAllIn(t, b.run("run", build("website", p.dir), "/hooks/website", "--config"), `"kind": "Website"`)

	container := build("hookset", programs.Root())
	expectAllIn(t, b.run("run", container, "/hooks/seed-sync", "--version"), "seed-sync v9.9.9")
	own := t.TempDir()
	for _, block := range manual.Blocks(t, ownOperatorPage) {
		if block.Language == "dockerfile" {
			programs.WriteFile(t, own+"/Dockerfile", "FROM localhost/operator-stand-in\n"+exampleImage.ReplaceAllString(block.Text, "localhost/hookset"))
		}
	}
	expectEqual(t, p.run(`cd "$1"; find hooks -type f`, b.run("mount", build("own", own))), "hooks/hookset/remove-csi-taints\n")

	config := gjson.Get(b.run("inspect", "--type=image", "hookset"), "OCIv1.config")
	if got := config.Get("[User,Entrypoint,Cmd]|@ugly").Raw; got != `["65532:65532",["/shell-operator"],["start"]]` {
		t.Errorf("the image starts as %s", got)
	}

	// A stock cluster, and no settings but where the cluster is and where to listen.
	c.Create(node("metal"), "{}")
	_, kubeconfig := testoperator.Install(t, c, []string{setProviderID, removeCSITaints, discoverCloud})
	b.run("copy", container, tempFile(t, kubeconfig), "/kubeconfig")
	op := testoperator.Command(t, func(port string) *exec.Cmd {
		return b.command("run", "--env=KUBE_CONFIG=/kubeconfig", "--env=SHELL_OPERATOR_LISTEN_ADDRESS=127.0.0.1", "--env=SHELL_OPERATOR_LISTEN_PORT="+port,
			container, "/shell-operator", "start")
	}).Start()
	c.Await(node("metal"), providerID, "static://")
	op.ExpectNoErrors()
	op.Kill()
	testcluster.Eventually(t, "the operator to end", func() bool { return op.Fetch("/") == "" })
}
