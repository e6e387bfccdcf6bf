package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	hooktypes "github.com/flant/shell-operator/pkg/hook/types"
	"github.com/tidwall/gjson"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// podContext has a Pod of two containers with 20 variables each, through the operator's own serializer.
func podContext(b *testing.B, binding string, bindingType hooktypes.BindingType, image string) string {
	var variables []string
	for i := range 20 {
		variables = append(variables, fmt.Sprintf("{name: SETTING_%d, value: a value of some length}", i))
	}
	container := fmt.Sprintf("image: %q, env: [%s], ports: [{containerPort: 80}]", image, strings.Join(variables, ","))
	pod, err := testcluster.Object(hook.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "shop", Name: "web"},
		"spec: {containers: [{name: web, "+container+"}, {name: proxy, "+container+"}]}")
	must(b, err)
	request := &admissionv1.AdmissionRequest{Operation: admissionv1.Create, Kind: metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}, Namespace: "shop", Name: "web"}
	request.Object.Object = pod
	context := bindingcontext.BindingContext{Binding: binding, AdmissionReview: &admissionv1.AdmissionReview{Request: request}}
	context.Metadata.BindingType = bindingType
	content, err := bindingcontext.ConvertBindingContextList("v1", []bindingcontext.BindingContext{context}).Json()
	must(b, err)
	return programs.WriteFile(b, filepath.Join(b.TempDir(), "context.json"), string(content))
}

// BenchmarkAdmissionRun runs the webhook template as a whole process beside the floor.
func BenchmarkAdmissionRun(b *testing.B) {
	const validate, mutate, own = "validate.my-hook.example.com", "mutate.my-hook.example.com", "registry.example.com/web:1"
	template := programs.Build(b, "lib/internal/tools/scaffold/webhook")
	contenders := []*contender{
		{name: "floor", command: []string{programs.Build(b, "tests/bench/peers/floor")}, context: podContext(b, validate, hooktypes.KubernetesValidating, own)},
		{name: "allow", command: []string{template}, context: podContext(b, validate, hooktypes.KubernetesValidating, own)},
		{name: "deny", command: []string{template}, context: podContext(b, validate, hooktypes.KubernetesValidating, "web")},
		{name: "mutate", command: []string{template}, context: podContext(b, mutate, hooktypes.KubernetesMutating, own)},
		// A dry run fails open, and so has a second process.
		{name: "open", command: []string{template}, settings: []string{"HOOKSET_DRY_RUN=true"}, context: podContext(b, validate, hooktypes.KubernetesValidating, own)},
	}
	const rounds = 501
	race(b, rounds, contenders, func(*contender) string { return "[]" })
	for name, want := range map[string]string{"allow": "[true]", "open": "[true]", "deny": "[false]", "mutate": `[true,"W3si`} {
		c := contenders[slices.IndexFunc(contenders, func(c *contender) bool { return c.name == name })]
		if got := gjson.Get(c.response, "[allowed,patch]").Raw; !strings.HasPrefix(got, want) {
			b.Fatalf("%s answers %s", name, got)
		}
	}
	fmt.Printf("\nA binary of %.2f MB on a context of %.1f KB, %d rounds\n%-8s %6s %8s %8s\n",
		float64(len(programs.ReadFile(b, template)))/1e6, float64(len(programs.ReadFile(b, contenders[0].context)))/1e3, rounds, "", "ms", "peak MB", "x floor")
	for _, c := range contenders {
		fmt.Printf("%-8s %6.2f %8.1f %8.2f\n", c.name, median(c.milliseconds), median(c.megabytes), timeRatio(c, contenders[0]))
	}
}

// upstreamValidator is example 204 with the shell library's paths changed to where they are on this machine.
func upstreamValidator(b *testing.B) string {
	source, dir := programs.OperatorSource(b), b.TempDir()
	relocated := func(from, to, old, replacement string) string {
		return programs.WriteFile(b, filepath.Join(dir, to), strings.ReplaceAll(programs.ReadFile(b, filepath.Join(source, from)), old, replacement))
	}
	library := relocated("shell_lib.sh", "lib/shell_lib.sh", "/frameworks/", source+"/frameworks/")
	return relocated("examples/204-validating-webhook/hooks/validating.sh", "validating.sh", "/shell_lib.sh", library)
}

// BenchmarkAdmissionLatency creates CronTabs in three namespaces: without a webhook, with one in Go, and with upstream's in bash.
func BenchmarkAdmissionLatency(b *testing.B) {
	cluster := testcluster.Start(b)
	hooks := []string{programs.Build(b, "tests/bench/peers/crontabs"), upstreamValidator(b)}
	manifests := programs.Exec(b, []string{"HOME=" + os.Getenv("HOME")}, programs.Build(b, "cmd/hookctl"), append([]string{"manifests", "--kubeconfig=" + cluster.AdminKubeconfig, "--image=i", "--namespace=" + testoperator.Name}, hooks...)...)
	cluster.Kubectl(manifests.OK(b), "apply", "--filename=-").OK(b)
	crontab := hook.Ref{APIVersion: "stable.example.com/v1", Kind: "CronTab"}
	cluster.DefineKind(crontab, testcluster.AnySchema)
	namespaces := []string{"none", "go", "example-204"}
	for _, name := range namespaces {
		cluster.Create(testcluster.Namespace(name), "metadata: {labels: {name: "+name+"}}")
	}
	op := testoperator.Pod(b, cluster, testoperator.Deployment)
	op.AddUntapped(hooks...)
	op.StartWebhooks(cluster, testoperator.Deployment)

	create := func(namespace, name, image string) (milliseconds float64, _ error) {
		ref := hook.Ref{APIVersion: crontab.APIVersion, Kind: crontab.Kind, Namespace: namespace, Name: name}
		object, err := testcluster.Object(ref, "spec: {image: "+image+"}")
		must(b, err)
		start := time.Now()
		_, err = cluster.Resource(ref).Create(b.Context(), object, metav1.CreateOptions{})
		return time.Since(start).Seconds() * 1000, err
	}
	time.Sleep(5 * time.Second) // an API server delays each write to a new kind
	for _, namespace := range namespaces[1:] {
		if _, err := create(namespace, "foreign", "other"); !strings.Contains(fmt.Sprint(err), "from repo.example.com") {
			b.Fatalf("in %s, a foreign image gives %v", namespace, err)
		}
	}
	const rounds = 201
	times := map[string][]float64{}
	for round := range rounds {
		for _, namespace := range namespaces {
			took, err := create(namespace, fmt.Sprint("tab-", round), "repo.example.com/image")
			must(b, err)
			times[namespace] = append(times[namespace], took)
		}
	}
	fmt.Printf("\nOne create, %d rounds\n%-12s %9s %9s %9s\n", rounds, "webhook", "median ms", "added ms", "99th ms")
	for _, namespace := range namespaces {
		sorted := slices.Sorted(slices.Values(times[namespace]))
		fmt.Printf("%-12s %9.1f %9.1f %9.1f\n", namespace, median(sorted), median(sorted)-median(times["none"]), sorted[rounds*99/100])
	}
}

// BenchmarkConversion lists Gadgets in the version in which they are stored, and in another.
func BenchmarkConversion(b *testing.B) {
	const count = 100
	testoperator.Use(b, testoperator.Hookset)
	cluster, gate := testcluster.Start(b), programs.Hook(b, programs.Gate)
	manifests := testoperator.Hookctl(b, "manifests", []string{programs.Gate}, "--kubeconfig="+cluster.AdminKubeconfig, "--image=i", "--namespace="+testoperator.Name)
	cluster.Kubectl(manifests.OK(b), "apply", "--filename=-").OK(b)
	op := testoperator.Pod(b, cluster, testoperator.Deployment)
	op.AddUntapped(gate)
	op.StartWebhooks(cluster, testoperator.Deployment)
	gadget := func(version string, i int) hook.Ref {
		// Its admission webhooks leave out this namespace.
		return hook.Ref{APIVersion: "example.com/" + version, Kind: "Gadget", Namespace: "kube-system", Name: fmt.Sprint("g", i)}
	}
	cluster.AwaitKind(gadget("v1", 0))
	for i := range count {
		cluster.Create(gadget("v1", i), "spec: {shape: {width: 1}}")
	}
	for _, version := range []string{"v1beta1", "v1"} {
		var milliseconds []float64
		runs := op.CountRuns("")
		const lists = 11
		for range lists {
			began := time.Now()
			if listed := len(cluster.List(gadget(version, 0))); listed != count {
				b.Fatalf("the list has %d Gadgets", listed)
			}
			milliseconds = append(milliseconds, time.Since(began).Seconds()*1000)
		}
		fmt.Printf("%d Gadgets as %s: %.0f ms, in %d runs of the hook\n", count, version, median(milliseconds), (op.CountRuns("")-runs)/lists)
	}
}
