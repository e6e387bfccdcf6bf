package image

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"debug/elf"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tooltest"
)

// executable writes the header of a Linux executable, and a segment that names an interpreter if it is dynamic.
func executable(t *testing.T, name string, machine elf.Machine, segment elf.ProgType) string {
	header := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1,
	}
	content, err := binary.Append(nil, binary.LittleEndian, struct {
		elf.Header64
		elf.Prog64
	}{header, elf.Prog64{Type: uint32(segment)}})
	tooltest.Must(t, err)
	return tooltest.Write(t, name, string(content))
}

func build(t *testing.T, arch, base string, refs ...string) (v1.Image, error) {
	hooks, err := program.Finder{Dir: t.TempDir()}.FindAll(t.Context(), refs)
	tooltest.Must(t, err)
	operator := func() (string, error) { return tooltest.Write(t, "built", "the operator"), nil }
	return Content{Arch: arch, Hooks: hooks, Base: base, Operator: operator}.Build(t.Context())
}

func mustBuild(t *testing.T, arch, base string, refs ...string) v1.Image {
	t.Helper()
	image, err := build(t, arch, base, refs...)
	tooltest.Must(t, err)
	return image
}

func listing(t *testing.T, image v1.Image) map[string]string {
	modes := map[string]string{}
	for archive := tar.NewReader(mutate.Extract(image)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return modes
		}
		tooltest.Must(t, err)
		modes[header.Name] = fmt.Sprintf("%o", header.Mode)
	}
}

func layersOf(t *testing.T, image v1.Image) []v1.Descriptor {
	manifest, err := image.Manifest()
	tooltest.Must(t, err)
	return manifest.Layers
}

// startRegistry asks for the password that Docker's config has, and returns a tag.
func startRegistry(t *testing.T) name.Tag {
	open := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "planted" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		open.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	address := server.Listener.Addr().String()
	config := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, address, base64.StdEncoding.EncodeToString([]byte("me:planted")))
	t.Setenv("DOCKER_CONFIG", filepath.Dir(tooltest.Write(t, "config.json", config)))
	tag, err := ParseTag(address + "/hooks:1")
	tooltest.Must(t, err)
	return tag
}

func noProgress(int64, int64) {}

func TestImageDependsOnlyOnTheContentOfItsFiles(t *testing.T) {
	a, b := executable(t, "a", elf.EM_X86_64, elf.PT_LOAD), executable(t, "b", elf.EM_X86_64, elf.PT_LOAD)
	first := mustBuild(t, "amd64", "", a, b)
	tooltest.Equal(t, listing(t, first),
		"map[etc:755 etc/passwd:644 etc/ssl:755 etc/ssl/certs:755 etc/ssl/certs/ca-certificates.crt:644 hooks:755 hooks/a:755 hooks/b:755 hookset-operator:755 tmp:1777]")
	if roots := systemFiles()["/etc/ssl/certs/ca-certificates.crt"].content; !x509.NewCertPool().AppendCertsFromPEM(roots) {
		t.Errorf("ca-certificates.crt has no certificate in its %d bytes: %.200q", len(roots), roots)
	}

	moved := executable(t, "a", elf.EM_X86_64, elf.PT_LOAD)
	tooltest.Must(t, errors.Join(os.Chtimes(moved, time.Time{}, time.Unix(1e9, 0)), os.Chmod(moved, 0o550)))
	want, err := first.RawManifest()
	tooltest.Must(t, err)
	got, err := mustBuild(t, "amd64", "", b, moved).RawManifest()
	tooltest.Must(t, err)
	tooltest.Equal(t, string(got), string(want))

	before, after := layersOf(t, first), layersOf(t, mustBuild(t, "amd64", "", a))
	tooltest.Equal(t, after[:2], fmt.Sprint(before[:2]))
	if after[2].Digest == before[2].Digest {
		t.Errorf("the layer of the hooks is %s with and without b", after[2].Digest)
	}
}

func TestWhatCouldNotRunIsRefused(t *testing.T) {
	static := executable(t, "a", elf.EM_X86_64, elf.PT_LOAD)
	for want, refs := range map[string][]string{
		"dynamic is neither a static linux/amd64": {executable(t, "dynamic", elf.EM_X86_64, elf.PT_INTERP)},
		"arm is neither a static linux/amd64":     {static, executable(t, "arm", elf.EM_AARCH64, elf.PT_LOAD)},
		"nor a script that starts with #!":        {tooltest.Write(t, "marked", "\ufeff#!/bin/sh\n")},
		"has no shell; give --base":               {tooltest.Write(t, "script", "#!/bin/sh\n")},
		"two of the files would be /hooks/a":      {static, executable(t, "a", elf.EM_X86_64, elf.PT_LOAD)},
	} {
		_, err := build(t, "amd64", "", refs...)
		tooltest.Contains(t, fmt.Sprint(err), want)
	}
	_, err := build(t, "amd64", "unused", tooltest.Write(t, "script", "#!/bin/sh\r\n"))
	tooltest.Contains(t, fmt.Sprint(err), "CRLF")
	for _, tag := range []string{"", "https://example.com/a:1", "example.com/A:1", "a b", "example.com/a@sha256:0"} {
		_, err := ParseTag(tag)
		tooltest.Contains(t, fmt.Sprint(err), "is not a name such as")
	}
}

func TestScriptsGoOnABaseForEachPlatform(t *testing.T) {
	tag := startRegistry(t)
	architectures, err := Architectures([]string{"linux/arm64/v8", " Linux/AMD64", "linux/amd64"})
	tooltest.Must(t, err)
	var bases, images []v1.Image
	for _, arch := range architectures {
		base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Entrypoint: []string{"/" + arch}, Env: []string{"A=b"}}})
		tooltest.Must(t, err)
		bases = append(bases, base)
	}
	push := func(tag name.Tag, images ...v1.Image) string {
		artifact, err := Join(images)
		tooltest.Must(t, err)
		tooltest.Must(t, Push(t.Context(), tag, artifact, noProgress))
		return tag.String()
	}
	folder := filepath.Join(t.TempDir(), "hooks")
	for path, mode := range map[string]os.FileMode{"team/copy.sh": 0o700, "other.sh": 0o700, "lib/common.sh": 0o600, "data.yaml": 0o600, ".env": 0o600, ".git/config": 0o600} {
		tooltest.Must(t, host.WriteFile(filepath.Join(folder, path), []byte("#!/bin/sh\n"), mode))
	}
	base := push(tag.Tag("base"), bases...)
	for _, arch := range architectures {
		images = append(images, mustBuild(t, arch, base, folder))
	}
	push(tag, images...)

	pulled, err := remote.Image(tag, registryOptions(t.Context(), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: "arm64"}))...)
	tooltest.Must(t, err)
	tooltest.Must(t, validate.Image(pulled))
	file, err := pulled.ConfigFile()
	tooltest.Must(t, err)
	tooltest.Equal(t, []any{file.Config.Entrypoint, file.Config.User, file.Config.Env}, "[[/arm64] 65532:65532 [A=b DEBUG_UNIX_SOCKET=/tmp/debug.socket]]")
	tooltest.Equal(t, layersOf(t, pulled)[0].MediaType, "application/vnd.docker.image.rootfs.diff.tar.gzip")
	tooltest.Equal(t, listing(t, pulled), "map[hooks:755 hooks/data.yaml:644 hooks/lib:755 hooks/lib/common.sh:644 hooks/other.sh:755 hooks/team:755 hooks/team/copy.sh:755]")
	tooltest.Equal(t, listing(t, mustBuild(t, "amd64", base, folder+"/team/copy.sh")), "map[hooks:755 hooks/lib:755 hooks/lib/common.sh:644 hooks/team:755 hooks/team/copy.sh:755]")

	_, err = build(t, "arm64", push(tag.Tag("one"), bases[0]), folder)
	tooltest.Contains(t, fmt.Sprint(err), "is for linux/amd64, not for linux/arm64")
	t.Setenv("DOCKER_CONFIG", filepath.Dir(tooltest.Write(t, "config.json", "{}")))
	tooltest.Contains(t, fmt.Sprint(Push(t.Context(), tag, images[0], noProgress)), "docker login "+tag.RegistryStr())
}

func TestSavedImageLoadsUnderItsName(t *testing.T) {
	image := mustBuild(t, "amd64", "", executable(t, "a", elf.EM_X86_64, elf.PT_LOAD))
	tag, err := ParseTag("hooks")
	tooltest.Must(t, err)
	path := tooltest.Write(t, "image.tar", "an earlier one")
	tooltest.Must(t, Save(path, tag, image, image))
	loaded, err := tarball.ImageFromPath(path, &tag)
	tooltest.Must(t, err)
	tooltest.Must(t, validate.Image(loaded))
	tooltest.Equal(t, listing(t, loaded), fmt.Sprint(listing(t, image)))
	content, err := os.ReadFile(path)
	tooltest.Must(t, err)
	if annotation := `"io.containerd.image.name":"docker.io/library/hooks:latest"`; !bytes.Contains(content, []byte(annotation)) {
		t.Errorf("the archive lacks %s; it has %q", annotation, regexp.MustCompile(`"io.containerd.image.name":"[^"]*"`).FindAll(content, -1))
	}

	tooltest.Contains(t, fmt.Sprint(Save(t.TempDir(), tag, image, image)), "is not a regular file")
	tooltest.Contains(t, fmt.Sprint(Save(t.TempDir()+"/missing/image.tar", tag, image, image)), "missing/image.tar: no such file or directory")
}

func TestTagNamesItsRegistryAsDockerDoes(t *testing.T) {
	for text, want := range map[string]string{
		"localhost/hooks:1": "https://localhost", "registry.local/hooks:1": "https://registry.local", "team/hooks:1": "https://index.docker.io",
	} {
		tag, err := ParseTag(text)
		tooltest.Must(t, err)
		tooltest.Equal(t, tag.Scheme()+"://"+tag.RegistryStr(), want)
	}
}
