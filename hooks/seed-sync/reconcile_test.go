package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

const usableKubeconfig = `# a comment
current-context: x
contexts: [{name: x, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "https://seed.example.com"}}]
users: [{name: u, user: {token: t}}]
`

func withUID(k kind, name, uid string) object {
	o := k.new("kubermatic", name)
	o.SetUID(types.UID(uid))
	return o
}

func oneSeed(terminating bool) (*master, *seed) {
	s := &seed{
		source: withUID(seedKind, "a", "seed"), secret: withUID(secretKind, "s", "secret"),
		kubeconfig: newKubeconfig([]byte(usableKubeconfig)), held: true, terminating: terminating,
	}
	return &master{
		seeds: []*seed{s}, configurations: []object{withUID(configurationKind, "c", "configuration")},
		uids: map[types.UID]bool{"seed": true, "secret": true, "configuration": true},
	}, s
}

func TestAnyOfTheMastersUIDsMeansASharedCluster(t *testing.T) {
	m, s := oneSeed(false)
	for name, r := range map[string]remote{
		"Seed":          {seeds: []object{s.source}},
		"configuration": {seeds: []object{withUID(seedKind, "a", "replaced")}, configurations: m.configurations},
		"Secret":        {seeds: []object{withUID(seedKind, "a", "replaced")}, secret: s.secret},
	} {
		if step, done := planCleanup(m, s, r); len(step) > 0 || !done || len(pairs(m, s, r)) > 0 {
			t.Errorf("the master's %s did not protect it", name)
		}
	}
	m.uids = nil
	if len(pairs(m, s, remote{seeds: []object{withUID(seedKind, "a", "")}})) == 0 {
		t.Error("empty uids counted as equal")
	}
}

func TestCleanupLeavesConfigurationsThatAreInUseOrForeign(t *testing.T) {
	m, s := oneSeed(true)
	copied, namesake := withUID(configurationKind, "former", "copy"), withUID(configurationKind, "c", "other")
	markAsCopy(copied)
	namesake.SetFinalizers([]string{cleanupFinalizer})
	r := remote{configurations: []object{namesake, copied}}
	if step, _ := planCleanup(m, s, r); fmt.Sprint(step) != "[delete KubermaticConfiguration former]" {
		t.Errorf("got %v", step)
	}
	m.seeds = append(m.seeds, &seed{kubeconfig: newKubeconfig([]byte(strings.Replace(usableKubeconfig, "seed.example.com", "SEED.example.com:443/", 1)))})
	if step, done := planCleanup(m, s, r); len(step) > 0 || !done {
		t.Errorf("another Seed uses the cluster, but got %v", step)
	}
}

// contested fails its first writes as if another writer had come first.
type contested struct {
	cluster
	conflicts int
}

func (c *contested) apply(ctx context.Context, change change) (object, error) {
	c.conflicts--
	if c.conflicts >= 0 {
		return nil, errStale
	}
	return c.cluster.apply(ctx, change)
}

func TestConflictsAreRetriedButNotForever(t *testing.T) {
	for conflicts, want := range map[int]error{3: nil, maxPasses: errStale} {
		m, s := oneSeed(false)
		c := &contested{&sandboxCluster{path: filepath.Join(t.TempDir(), "a.json")}, conflicts}
		v := &visit{master: m, seed: s, connect: func(*seed) (cluster, error) { return c, nil }}
		if err := v.reconcile(t.Context()); !errors.Is(err, want) || v.synced != (want == nil) {
			t.Errorf("%d conflicts gave %v, and synced is %v", conflicts, err, v.synced)
		}
	}
}

func TestKubeconfigAsPeopleSaveIt(t *testing.T) {
	for _, saved := range []string{usableKubeconfig, "\ufeff" + strings.ReplaceAll(usableKubeconfig, "\n", "\r\n"), "---\n" + usableKubeconfig + "---\n"} {
		if config, err := parseKubeconfig([]byte(saved)); err != nil || config.BearerToken != "t" {
			t.Errorf("%q: %v", saved, err)
		}
	}
}

func TestRefusalOfAKubeconfigNamesTheCure(t *testing.T) {
	for _, unsafe := range []string{"exec: {command: x}", "auth-provider: {name: oidc}", "tokenFile: x"} {
		for cure, kubeconfig := range map[string]string{
			"kubectl config view --minify": strings.Replace(usableKubeconfig, "users: [", "users: [{name: other, user: {"+unsafe+"}}, ", 1),
			"inline":                       strings.Replace(usableKubeconfig, "token: t", unsafe, 1),
		} {
			if _, err := parseKubeconfig([]byte(kubeconfig)); err == nil || !strings.Contains(err.Error(), cure) {
				t.Errorf("%s: want %q, got %v", unsafe, cure, err)
			}
		}
	}
}
