package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/keyutil"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const (
	gadgetPin   = "planted-gadget-pin"
	gadgetOwner = `metadata.annotations.example\.com/owner`
)

func gadget(version, name string) hook.Ref { return inDefault("example.com/"+version, "Gadget", name) }

// tryCreate returns the API server's refusal, or "".
func tryCreate(t *testing.T, c *testcluster.Cluster, ref hook.Ref, rest string, dryRun ...string) string {
	object, err := testcluster.Object(ref, rest)
	if err == nil {
		_, err = c.Resource(ref).Create(t.Context(), object, metav1.CreateOptions{DryRun: dryRun})
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

func TestWebhooksUnderTheGeneratedManifests(t *testing.T) {
	underBothOperators(t, tryWebhooks)
}

func tryWebhooks(t *testing.T, c *testcluster.Cluster) {
	c.AddWorker()
	gate, records := programs.Hook(t, programs.Gate), t.TempDir()
	doctor := func(more ...string) programs.Result {
		return runHookctl(t, append([]string{"doctor", gate, "--kubeconfig=" + c.AdminKubeconfig, "--as=hookset/hookset"}, more...)...)
	}
	expectAllIn(t, doctor("--operator="+testoperator.Stock).Stdout, "FAIL  the Secret hookset/hookset-tls does not exist", "FAIL  the Service hookset/hookset-admit does not exist",
		"FAIL  may not list, update validatingwebhookconfigurations.admissionregistration.k8s.io hookset.hookset-hooks", "no hook runs without a CRD")

	manifests := runHookctl(t, "manifests", gate, "--kubeconfig="+c.AdminKubeconfig, "--operator="+testoperator.Under(t), "--image=gate", "--namespace=hookset", "--set=HOOKSET_RECORD_DIR="+records)
	expectAllIn(t, manifests.Stderr, "holds a new private key")
	c.Kubectl(manifests.OK(t), "apply", "--filename=-").OK(t)
	c.AwaitKind(gadget("v1", ""))
	testcluster.Eventually(t, "the roles to take effect", func() bool { return !strings.Contains(doctor().Stdout, "may not") })
	// No object is stored with a dropped field while the operator is still to come.
	expectAllIn(t, tryCreate(t, c, gadget("v1", "early"), "spec: {shape: {width: 1}}"), "webhook")

	c.Create(inDefault("v1", "ConfigMap", "taken"), `metadata: {labels: {reserved: ""}}`)
	op := testoperator.Pod(t, c, testoperator.Deployment, gate).StartWebhooks(c, testoperator.Deployment)
	testcluster.Eventually(t, "the snapshot to be filled", func() bool {
		refusal := tryCreate(t, c, gadget("v1", "taken"), "spec: {}", metav1.DryRunAll)
		if refusal == "" {
			t.Fatal("an unfilled snapshot was taken for an empty one")
		}
		return strings.HasSuffix(refusal, `admission webhook "validate.gadgets.example.com" denied the request: the name is reserved`)
	})
	expectAllIn(t, doctor().OK(t), "ok    webhook mutate.gadgets.example.com is in the cluster", "hookset-tls is valid until")

	expectAdmission(t, c, op)
	expectConversion(t, c)
	expectConcurrentAnswers(t, c)
	expectNoneIn(t, op.Log(), gadgetPin)
	expectWebhookReplays(t, gate, records)

	expectAllIn(t, doctor("--set=HOOKSET_DISABLE=gate").Stdout, "none of these hooks answers it", "fix: kubectl delete mutatingwebhookconfiguration hookset.hookset-hooks")
	expectDoctorJudgesTheCertificate(t, c, doctor)
	op.Kill()
	expectAllIn(t, tryCreate(t, c, gadget("v1beta1", "late"), "spec: {}"), "webhook")
}

func expectDoctorJudgesTheCertificate(t *testing.T, c *testcluster.Cluster, doctor func(...string) programs.Result) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	programs.Must(t, err)
	encodedKey, err := keyutil.MarshalPrivateKeyToPEM(key)
	programs.Must(t, err)
	c.Patch(certificate, "data: {tls.key: "+base64Of(string(encodedKey))+"}")
	expectAllIn(t, doctor().Stdout, "FAIL  the Secret hookset/hookset-tls lacks tls.crt, the tls.key for it")

	ending := &x509.Certificate{DNSNames: []string{"hookset-admit.hookset.svc"}, NotAfter: time.Now().Add(24 * time.Hour)}
	raw, err := x509.CreateCertificate(rand.Reader, ending, ending, key.Public(), key)
	programs.Must(t, err)
	c.Patch(certificate, "data: {tls.crt: "+base64Of(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: raw})))+"}")
	expectAllIn(t, doctor().Stdout, "is not for hookset-convert.hookset.svc", "FAIL  the certificate in the Secret hookset/hookset-tls is valid until")
}

func expectAdmission(t *testing.T, c *testcluster.Cluster, op *testoperator.Operator) {
	t.Helper()
	created := c.Kubectl(`{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}, spec: {pin: `+gadgetPin+`, shape: {width: 11}}}`, "create", "--filename=-")
	expectEqual(t, created.Stderr, "Warning: 11 is wide\n")
	c.Expect(gadget("v1", "a"), gadgetOwner, "admin/a")
	c.Await(gadget("v1", "a"), "metadata.labels.size", "11")
	op.AwaitMetric(`gadgets{hook="gate"} 1`)

	expectAllIn(t, tryCreate(t, c, gadget("v1", "denied"), "spec: {shape: {width: 101}}"), "denied the request: 101 is too wide")
	expectEqual(t, tryCreate(t, c, gadget("v1", "dry-run"), "spec: {}", metav1.DryRunAll), "")
	expectAllIn(t, tryCreate(t, c, gadget("v1", "crash"), "spec: {pin: "+gadgetPin+"}"), "denied the request: Hook failed")
	expectAllIn(t, c.Kubectl("", "patch", "gadgets.v1alpha1.example.com/a", "--type=merge", `--patch={"spec":{"size":5}}`).Stderr, "may not shrink from 11 to 5")
	expectAllIn(t, c.Kubectl("", "get", "configmaps", "--output=name").OK(t), "configmap/saw-a\nconfigmap/taken\n")
	expectEqual(t, len(c.List(inDefault("v1", "ConfigMap", ""))), "2")
	expectAllIn(t, op.Fetch("/metrics/hooks"), `gadgets{hook="gate"} 1`)

	for _, namespace := range []string{"kube-system", testoperator.Name} {
		spared := gadget("v1", "spared")
		spared.Namespace = namespace
		c.Create(spared, "spec: {shape: {width: 101}}")
		c.Expect(spared, gadgetOwner, "")
	}
}

func expectConversion(t *testing.T, c *testcluster.Cluster) {
	t.Helper()
	const rest = `"rest":{"large":9007199254740993,"unknown":["x"]}`
	// Its label is right, since the operator's patch would round the number.
	c.Kubectl(`{"apiVersion":"example.com/v1alpha1","kind":"Gadget","metadata":{"name":"old","labels":{"size":"7"}},"spec":{"size":7,`+rest+`}}`, "create", "--filename=-").OK(t)
	for version, want := range map[string]string{"v1alpha1": `"size":7`, "v1beta1": `"width":7`, "v1": `"shape":{"width":7}`} {
		c.Expect(gadget(version, "old"), "spec", "{"+rest+","+want+"}")
	}
	expectEqual(t, c.Kubectl("", "get", "gadgets.v1alpha1.example.com", "--output=jsonpath={.items[*].spec.size}").OK(t), "11 7")

	c.Create(gadget("v1", "modern"), "spec: {modern: true, shape: {width: 1}}")
	expectAllIn(t, c.Kubectl("", "get", "gadgets.v1alpha1.example.com/modern").Stderr, "Hook failed to convert to example.com/v1alpha1")
	c.Delete(gadget("v1", "modern"))
}

func expectConcurrentAnswers(t *testing.T, c *testcluster.Cluster) {
	t.Helper()
	const first, count = 76, 50
	refusals := make([]string, count)
	var requests sync.WaitGroup
	for i := range count {
		requests.Go(func() {
			refusals[i] = tryCreate(t, c, gadget("v1", fmt.Sprint("at-once-", i)), fmt.Sprintf(`{metadata: {labels: {size: "%d"}}, spec: {shape: {width: %[1]d}}}`, first+i))
		})
	}
	requests.Wait()
	for i, refusal := range refusals {
		name, width := fmt.Sprint("at-once-", i), first+i
		want := ""
		if width > 100 {
			expectEqual(t, refusal, fmt.Sprintf(`admission webhook "validate.gadgets.example.com" denied the request: %d is too wide`, width))
		} else {
			expectEqual(t, refusal, "")
			want = "admin/" + name
		}
		c.Expect(gadget("v1", name), gadgetOwner, want)
		if saw := c.Get(inDefault("v1", "ConfigMap", "saw-"+name)); saw.Exists() != (width <= 100) {
			t.Errorf("a width up to 100, and no other, should leave a ConfigMap; with %d, saw-%s is %q", width, name, saw.Raw)
		}
	}
}

// expectWebhookReplays replays the newest recording of each outcome, and searches all for the credential.
func expectWebhookReplays(t *testing.T, gate, records string) {
	t.Helper()
	for _, outcome := range []string{"allowed", "denied", "warned", "mutated", "converted", "failed", "changed"} {
		files, err := filepath.Glob(filepath.Join(records, "gate", "*-"+outcome+".json"))
		if err != nil || len(files) == 0 {
			t.Errorf("no recording is %s", outcome)
			continue
		}
		var newest string
		for _, file := range files {
			// The operator is still at work, and may remove an old one.
			if content, err := os.ReadFile(file); err == nil {
				newest = string(content)
				expectNoneIn(t, newest, gadgetPin)
			}
		}
		if gjson.Get(newest, "context.0.review").Exists() != (outcome != "changed") {
			t.Errorf("a webhook's recording, and no other, should have a review; the one that is %s has the context %s", outcome, gjson.Get(newest, "context"))
		}
		expectAllIn(t, runHookctl(t, "replay", gate, tempFile(t, newest)).OK(t), "same as recorded")
	}
}

func TestWebhookTemplateFromNewToACluster(t *testing.T) {
	c := start(t)
	c.AddWorker()
	p := newGoProject(t, c)
	printed := p.followNew("images --template webhook")
	expectAllIn(t, printed, "ok  \texample.com/images/hooks/images", "STATUS: deployed")
	for _, line := range []string{"# denied: CREATE Pod shop/foreign, by validate.images.example.com: container web must", "+++ Pod shop/own (after mutate.images.example.com)"} {
		expectEqual(t, strings.Count(printed, line), "2")
	}

	secret := testcluster.Secret("images", "images-tls")
	key := c.Get(secret).Get(`data.tls\.key`).Str
	p.run("helm upgrade images ./charts/images --namespace images --set settings.REGISTRY=own.example.com")
	c.Expect(secret, `data.tls\.key`, key)
	doctor := func() programs.Result {
		return p.try(`hookctl doctor "$1" --as images/images`, filepath.Join(p.image, "images"))
	}
	testcluster.Eventually(t, "the roles to take effect", func() bool { return !strings.Contains(doctor().Stdout, "may not") })
	pod := hook.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "shop", Name: "a"}
	p.run("kubectl apply --filename hooks/images/testdata/state.yaml")
	op := testoperator.Pod(t, c, deploymentRef("images", "images"), filepath.Join(p.image, "images")).StartWebhooks(c, deploymentRef("images", "images"))
	testcluster.Eventually(t, "a denial", func() bool {
		return strings.Contains(tryCreate(t, c, pod, "spec: {containers: [{name: web, image: web}]}", metav1.DryRunAll), "an image from own.example.com/")
	})
	doctor().OK(t)
	c.Create(pod, "spec: {containers: [{name: web, image: own.example.com/web}]}")
	c.Expect(pod, "spec.containers.0.resources.requests.memory", "64Mi")
	expectAllIn(t, c.Kubectl("", "debug", "a", "--namespace=shop", "--image=busybox").Stderr, "must have an image from own.example.com/")
	c.Kubectl("", "debug", "a", "--namespace=shop", "--image=own.example.com/tools").OK(t)
	op.ExpectNoErrors()

	op.Kill()

	c.DefineKind(inDefault("cert-manager.io/v1", "Issuer", ""), testcluster.AnySchema)
	issued := hook.Ref{APIVersion: "cert-manager.io/v1", Kind: "Certificate", Namespace: "images", Name: "images-tls"}
	c.DefineKind(issued, testcluster.AnySchema)
	p.run(`rm -r "$KUBECACHEDIR/discovery"; helm upgrade images ./charts/images --namespace images --set certManager=true`)
	c.Expect(issued, "spec.[secretName,dnsNames,issuerRef.name]", `["images-tls",["images-admit.images.svc"],"images-tls"]`)
	c.Expect(secret, "kind", "")
	// cert-manager's injector fills in the bundle, and an upgrade must leave it.
	c.Expect(hook.Ref{APIVersion: validating.APIVersion, Kind: validating.Kind, Name: "images.images-hooks"},
		`[metadata.annotations.cert-manager\.io/inject-ca-from,webhooks.0.clientConfig.caBundle]`, list("images/images-tls"))
	expectEqual(t, p.run(`configuration=validatingwebhookconfiguration/images.images-hooks
kubectl patch $configuration --type json --patch '[{op: add, path: /webhooks/0/clientConfig/caBundle, value: YQ==}]' >&2
helm upgrade images ./charts/images --namespace images --set certManager=true >&2
kubectl get $configuration --output 'jsonpath={.webhooks[0].clientConfig.caBundle}'`), "YQ==")

	p.run("helm uninstall images --namespace images")
	expectEqual(t, p.run("kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations --output name"), "")
}

func TestFailOpenHoldsUnderTheOperator(t *testing.T) {
	c := start(t)
	vase := func(name string) hook.Ref { return inDefault("example.com/v1", "Vase", name) }
	c.DefineKind(vase(""), testcluster.AnySchema)
	op := testoperator.Shell(t, c, []string{programs.Fragile}).StartWebhooks(c, testoperator.Deployment)
	testcluster.Eventually(t, "a denial", func() bool {
		return strings.Contains(tryCreate(t, c, vase("whole"), "spec: {}", metav1.DryRunAll), "no Vase is allowed")
	})
	for _, name := range []string{"goroutine", "fatal", "exit"} {
		c.Create(vase(name), "spec: {pin: "+gadgetPin+"}")
	}
	c.Create(vase("deep"), "spec: {deep: "+strings.Repeat("[", 1200)+strings.Repeat("]", 1200)+"}")

	// The operator removes a run's files once its process has ended.
	c.Create(configMap("hangs"), "{}")
	op.AwaitLog("has not answered within 1s")
	testcluster.Eventually(t, "the runs' files to go", func() bool { return len(op.RunFiles()) == 0 })
	expectAllIn(t, op.Log(), "panic: cannot use ***")
	expectNoneIn(t, op.Log(), gadgetPin)
}

// fragile brings no CRD, so no installation can declare its conversion.
func TestHooksetOperatorRegistersAConversionInAnothersCRD(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c := start(t)
	vase := inDefault("example.com/v1", "Vase", "")
	op := testoperator.Shell(t, c, []string{programs.Fragile}).WithWebhooks(c, testoperator.Deployment).Start()
	op.AwaitLog("the CRD vases.example.com does not exist")
	expectEqual(t, len(op.Runs(programs.Fragile)), "0")
	c.DefineKind(vase, testcluster.AnySchema)
	definition := hook.Ref{APIVersion: gadgetCRD.APIVersion, Kind: gadgetCRD.Kind, Name: "vases.example.com"}
	for range 2 {
		c.Await(definition, "spec.conversion.webhook.clientConfig.service.name", "hookset-convert")
		testcluster.Eventually(t, "the operator to be ready", op.IsReady)
		c.Patch(definition, "spec: {conversion: null}") // as a replacement does
	}
}
