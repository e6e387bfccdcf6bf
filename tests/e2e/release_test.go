package e2e

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

func TestReleaseRunsOutsideTheCheckout(t *testing.T) {
	const tag = "v0.9.9"
	testcluster.SkipUnlessSetUp(t)
	t.Parallel()
	p := newProjectWithoutCluster(t)
	p.env = append(p.env, "PLATFORMS=linux/"+runtime.GOARCH, "GIT_CONFIG_GLOBAL=/dev/null")
	// The working tree becomes a repository of its own, so that this one gets no tag.
	p.run(`git init --quiet; git --work-tree="$1" add --all
git -c user.name=test -c user.email=test@example.com commit --quiet --message=all; git tag "$2"; git checkout --quiet -- .
echo 'not Go' >hooks/seed-sync/main.go`, programs.Root(), tag)
	for command, refusal := range map[string]string{"": "usage", "0.9.9": "not a version", "v2.0.0": "not a version", "v0.9.8": "no tag v0.9.8"} {
		expectAllIn(t, p.try(".ci/release "+command).Stderr, refusal)
	}

	image := startRegistry(t) + "/hookset"
	expectAllIn(t, p.run(`.ci/release "$@"`, tag, image), image+":"+tag+"@sha256:")
	archive := "hookset_" + tag + "_linux_" + runtime.GOARCH
	expectEqual(t, p.run("cd dist/"+tag+"; sha256sum --check checksums.txt"), "hookset_"+tag+"_image.tar: OK\n"+archive+".tar.gz: OK\n")

	outside := t.TempDir()
	p.run(`tar -xzf "$1.tar.gz" -C "$2"; cd "$2"`, archive, outside)
	expectEqual(t, strings.Fields(p.run(`LC_ALL=C ls "$1/hooks"`, archive)), fmt.Sprint(slices.Sorted(slices.Values(programs.AllHooks))))
	// With neither Go nor any other program at hand.
	p.preamble = "PATH=" + filepath.Join(outside, archive) + "\n"
	expectEqual(t, p.run("hookctl --version"), "hookctl "+tag+"\n")
	demo := p.run("hookctl demo")
	if changed := strings.Count(demo, " (after)\n"); changed < len(programs.AllHooks) {
		t.Errorf("the demo shows %d changes, want at least %d:\n%s", changed, len(programs.AllHooks), demo)
	}
	p.run("hookctl new zones")
	expectAllIn(t, programs.ReadFile(t, filepath.Join(outside, "go.mod")), "require github.com/hookset/hookset "+tag+"\n")

	unpack(t, image+":"+tag, p.image)
	expectEqual(t, p.run(`"$IMAGE/hookset-operator" version`), "hookset-operator "+tag+"\n")
	for _, name := range programs.AllHooks {
		expectAllIn(t, demo, "# "+name+"\n")
		expectEqual(t, p.run(`"$2/hooks/$1" --version; "$IMAGE/$1" --version`, name, archive), strings.Repeat(name+" "+tag+"\n", 2))
	}
}
