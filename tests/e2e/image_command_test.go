package e2e

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/tidwall/gjson"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// startRegistry returns its host and port.
func startRegistry(t *testing.T) string {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func pull(t *testing.T, image string) v1.Image {
	t.Helper()
	reference, err := name.ParseReference(image)
	programs.Must(t, err)
	pulled, err := remote.Image(reference)
	programs.Must(t, err)
	return pulled
}

// unpack puts the executables of an image into one folder.
func unpack(t *testing.T, image, folder string) {
	for archive := tar.NewReader(mutate.Extract(pull(t, image))); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		programs.Must(t, err)
		content, err := io.ReadAll(archive)
		programs.Must(t, err)
		if header.FileInfo().Mode() == 0o755 {
			programs.WriteFile(t, filepath.Join(folder, filepath.Base(header.Name)), string(content))
		}
	}
}

const accountPath = "/var/run/secrets/kubernetes.io/serviceaccount"

// TestImageOfHooksetOperator runs the image as the kubelet would: with the Deployment's command and environment,
// the files of its ServiceAccount, and nothing to write to but /tmp.
func TestImageOfHooksetOperator(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	needsBuildah(t)
	c := start(t)
	b, p := builder{t, t.TempDir()}, newProject(t, c)
	p.dir = programs.Root()
	tag, saved := startRegistry(t)+"/hookset:1", filepath.Join(t.TempDir(), "image.tar")
	pushed := strings.TrimSpace(p.run(`hookctl image "$@"`, append([]string{"--push", "--tag=" + tag, "--out=" + saved}, slices.Concat(programs.NodeManagerHooks, programs.HooksOffByDefault)...)...))
	manifest, err := pull(t, pushed).Manifest()
	programs.Must(t, err)
	var size int64
	for _, layer := range manifest.Layers {
		size += layer.Size
	}
	t.Logf("the image with all hooks but seed-sync has %.1f MB", float64(size)/1e6)
	if size > 30e6 {
		t.Errorf("the image has %d bytes", size)
	}
	for _, source := range []string{"docker-archive:" + saved, "oci-archive:" + saved, "docker://" + tag} {
		expectEqual(t, b.run("pull", "--quiet", "--tls-verify=false", source), manifest.Config.Digest.Hex)
	}

	container := b.run("from", "--pull-never", manifest.Config.Digest.Hex)
	root := b.run("mount", container)
	if exists(root+"/bin") || !strings.Contains(programs.ReadFile(t, root+"/etc/ssl/certs/ca-certificates.crt"), "BEGIN CERTIFICATE") {
		t.Error("the image has a /bin, or no root certificates")
	}
	join(c, "metal")
	env, kubeconfig := testoperator.Install(t, c, []string{setProviderID, removeCSITaints})
	c.Expect(testoperator.Deployment, containers+".0.command", gjson.Get(b.run("inspect", container), "OCIv1.config.[Entrypoint.0,Cmd.0]").Raw)
	account, server := serviceAccountFiles(t, kubeconfig)
	emptyDir := t.TempDir()
	programs.Must(t, os.Chmod(emptyDir, 0o777))
	op := testoperator.Command(t, func(port string) *exec.Cmd {
		args := []string{"run", "--volume=" + emptyDir + ":/tmp", "--volume=" + account + ":" + accountPath + ":ro"}
		for _, variable := range append(env, "KUBERNETES_SERVICE_HOST="+server.Hostname(), "KUBERNETES_SERVICE_PORT="+server.Port(),
			"SHELL_OPERATOR_LISTEN_ADDRESS=127.0.0.1", "SHELL_OPERATOR_LISTEN_PORT="+port) {
			args = append(args, "--env="+variable)
		}
		return withReadOnlyRoot(t, root, b.command(append(args, container, "/hookset-operator", "start")...))
	}).Start()
	awaitServed(c, "metal")
	awaitRole(t, op, "1")
	process := processOf(t, root+"/hookset-operator")
	expectAllIn(t, programs.ReadFile(t, fmt.Sprintf("/proc/%d/status", process)), "Uid:\t65532\t65532", "Gid:\t65532\t65532")
	expectAllIn(t, fmt.Sprint(os.WriteFile(fmt.Sprintf("/proc/%d/root/new", process), nil, 0o600)), "read-only file system")
	programs.Must(t, syscall.Kill(process, syscall.SIGTERM))
	op.AwaitExit() // the status is that of buildah, which fails to tidy a read-only root
	c.Expect(lease, holder, "")
	op.ExpectNoErrors()
}

func serviceAccountFiles(t *testing.T, kubeconfig string) (folder string, server *url.URL) {
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
	programs.Must(t, err)
	folder = t.TempDir()
	programs.Must(t, os.Chmod(folder, 0o755))
	for name, content := range map[string]string{"token": config.BearerToken, "ca.crt": string(config.CAData), "namespace": testoperator.Name} {
		programs.Must(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
	}
	server, err = url.Parse(config.Host)
	programs.Must(t, err)
	return folder, server
}

// withReadOnlyRoot makes up for a flag that buildah run lacks. The mount is seen by that command alone.
func withReadOnlyRoot(t *testing.T, root string, buildah *exec.Cmd) *exec.Cmd {
	for _, folder := range []string{"dev", "proc", "sys", accountPath} {
		programs.Must(t, os.MkdirAll(filepath.Join(root, folder), 0o755))
	}
	for _, file := range []string{"etc/hosts", "etc/hostname", "etc/resolv.conf", "run/.containerenv"} {
		programs.WriteFile(t, filepath.Join(root, file), "")
	}
	cmd := exec.Command("unshare", append([]string{"--mount", "sh", "-ec", `mount --bind -o ro "$0" "$0"; exec "$@"`, root}, buildah.Args...)...)
	cmd.Env = buildah.Env
	return cmd
}

// processOf finds the process that runs a file, and so one that this test has started.
func processOf(t *testing.T, executable string) (id int) {
	want, err := os.Stat(executable)
	programs.Must(t, err)
	links, err := filepath.Glob("/proc/[0-9]*/exe")
	programs.Must(t, err)
	for _, link := range links {
		if got, err := os.Stat(link); err == nil && os.SameFile(got, want) {
			_, err := fmt.Sscanf(link, "/proc/%d", &id)
			programs.Must(t, err)
			return id
		}
	}
	t.Fatal("no process runs " + executable)
	return 0
}
