package bench

import (
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/fleet"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const websiteHook = "lib/internal/tools/scaffold/website"

// BenchmarkChildren runs the operator template on Websites of which at most one needs a change.
func BenchmarkChildren(b *testing.B) {
	hook := programs.Build(b, websiteHook)
	state := programs.WriteFile(b, b.TempDir()+"/state.yaml",
		`{apiVersion: my-hook.example.com/v1, kind: Website, metadata: {name: site-N, uid: uid-N}, spec: {image: nginx, replicas: 2}}`)
	settled := gjson.Parse(programs.Exec(b, nil, programs.Build(b, "cmd/hookctl"), "run", hook, "--state="+state, "-ojson").OK(b))
	kinds := map[string]string{"websites": "Website", "deployments": "Deployment", "services": "Service"}
	numbered := func(binding string, i int) *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		must(b, object.UnmarshalJSON([]byte(strings.ReplaceAll(settled.Get(`items.#(kind=="`+kinds[binding]+`")`).Raw, "-N", fmt.Sprint("-", i)))))
		return object
	}
	for _, websites := range []int{1, 100, 1000, 10000} {
		before, input := writeContextOf(b, hook, websites, numbered)
		variant := func(old, replacement string) string {
			return programs.WriteFile(b, b.TempDir()+"/context.json", strings.Replace(programs.ReadFile(b, before), old, replacement, 1))
		}
		run := func(name, context string, settings ...string) *contender {
			return &contender{name: name, context: context, command: []string{hook}, settings: append(settings, "HOOKSET_RESYNC=@every 24h")}
		}
		edit, undo := run("one edit", variant(`"spec":{"image":"nginx"`, `"spec":{"image":"httpd"`)), run("its undoing", before)
		others := []*contender{
			run("all called, as in a dry run", before, "HOOKSET_DRY_RUN=true"),
			run("only checking the JSON", variant(`"binding":"nodes"`, `"binding":"report"`)),
			{name: "only reading the file", context: before, command: []string{programs.Build(b, "tests/bench/peers/floor")}},
		}
		dir := b.TempDir()
		for undo.run(b, dir); strings.Contains(programs.ReadFile(b, dir+"/METRICS"), "hookset_queued_objects"); {
			undo.run(b, dir)
		}
		for range 11 {
			if picked := edit.run(b, dir) + undo.run(b, dir); picked != `["site-0","site-0"][]` {
				b.Fatalf("an edit and its undoing write %s", picked)
			}
			for _, c := range others {
				c.run(b, dir)
			}
		}
		fmt.Printf("\n%d Websites, a context of %.2f MB\n", websites, input)
		for _, c := range append(others, edit) {
			fmt.Printf("  %s: %.1f ms and %.1f MB\n", c.name, median(c.milliseconds), median(c.megabytes))
		}
	}
}

var owners = flag.Int("owners", 2000, "Websites in BenchmarkChildrenOperator")

// BenchmarkChildrenOperator runs, in turns and each on a new cluster, the operator template under hookset-operator
// and a controller with the same children. No Website has any at the start.
func BenchmarkChildrenOperator(b *testing.B) {
	for round := range *rounds {
		for _, name := range []string{controller, testoperator.Hookset} {
			b.Run(fmt.Sprint(name, "/", round), func(b *testing.B) { newWebsites(b, name).measureWebsites() })
		}
	}
}

func website(i int) hook.Ref {
	return hook.Ref{APIVersion: "my-hook.example.com/v1", Kind: "Website", Namespace: "default", Name: fmt.Sprint("site-", i)}
}

func newWebsites(b *testing.B, contender string) scale {
	testoperator.Use(b, testoperator.Hookset)
	c, binary := testcluster.Start(b), programs.Build(b, websiteHook)
	c.Apply(testoperator.Hookctl(b, "manifests", nil, binary, "--image=i", "--crds", "--namespace="+testoperator.Name).OK(b))
	c.AwaitKind(website(0))
	if contender != controller {
		op := asInAPod(b, c).With("HOOKSET_RESYNC=@every 24h", "HOOKSET_RETRY=@every 24h")
		op.AddUntapped(binary)
		return scale{b: b, cluster: c, op: op}
	}
	kubeconfig := programs.WriteFile(b, b.TempDir()+"/kubeconfig", c.ServiceAccountKubeconfig(testoperator.Name, testoperator.Name))
	peer := programs.Build(b, "tests/bench/peers/websites")
	return scale{b: b, cluster: c, op: testoperator.Command(b, func(string) *exec.Cmd { return exec.Command(peer, kubeconfig) })}
}

func (s scale) measureWebsites() {
	b, c := s.b, s.cluster
	must(b, fleet.Each(*owners, func(i int) error {
		object, err := testcluster.Object(website(i), "spec: {image: nginx, replicas: 2}")
		if err == nil {
			_, err = c.Resource(website(i)).Create(b.Context(), object, metav1.CreateOptions{})
		}
		return err
	}))
	s.awaitQuiet()
	began := time.Now()
	s.op.Start()
	testcluster.Eventually(b, "all Websites to wait for their Pods", func() bool {
		s.awaitQuiet()
		return !slices.ContainsFunc(c.List(website(0)), func(site gjson.Result) bool {
			return !strings.HasSuffix(site.Get("status.conditions.0.message").Str, "waits for its controller")
		})
	})
	writes := slices.DeleteFunc(c.Writes(), func(write testcluster.Request) bool { return write.Code >= 300 })
	converged, cpu := writes[len(writes)-1].Answered.Sub(began), s.op.CPUTime()
	var milliseconds []float64
	for i := range 21 {
		time.Sleep(time.Second)
		milliseconds = append(milliseconds, s.timeOneEdit(website(i)).Seconds()*1000)
	}
	time.Sleep(time.Second)
	fmt.Printf("\n%s converges in %.1f s, with %.1f s of CPU and %d writes; one edit %.0f ms, and %.0f ms of CPU; peak memory %.0f MB\n",
		b.Name(), converged.Seconds(), cpu.Seconds(), len(writes), median(milliseconds), (s.op.CPUTime()-cpu).Seconds()*1000/21, s.op.PeakMegabytes())
}

// timeOneEdit ends when the Website's Deployment has the new image.
func (s scale) timeOneEdit(site hook.Ref) time.Duration {
	deployments := s.cluster.Resource(hook.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: site.Namespace})
	watch, err := deployments.Watch(s.b.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + site.Name, ResourceVersion: "0"})
	must(s.b, err)
	defer watch.Stop()
	<-watch.ResultChan()
	start := time.Now()
	s.cluster.Patch(site, "spec: {image: httpd}")
	if event := <-watch.ResultChan(); !strings.Contains(fmt.Sprint(event.Object), "httpd") {
		s.b.Fatalf("the Deployment has not got the image: %v", event)
	}
	return time.Since(start)
}
