package e2e

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hookset/hookset/tests/internal/manual"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const controlPlaneRole = "node-role.kubernetes.io/control-plane"

// These are headings of the kubeadm page.
const (
	initStep      = "1. Create the control plane"
	templatesStep = "2. Write the templates"
	settingsStep  = "3. Say what is installed"
	imageStep     = "4. Push an image"
	installStep   = "6. Install the operator, and check"
	joinStep      = "7. Join a worker"
)

// hardened forbids the host network in each namespace that has no level of its own.
const hardened = `
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: PodSecurity
  configuration:
    apiVersion: pod-security.admission.config.k8s.io/v1
    kind: PodSecurityConfiguration
    defaults: {enforce: baseline}
    exemptions: {namespaces: [kube-system]}
`

// pageSettings are those of the page's hookset.yaml, as NAME=VALUE.
func pageSettings(t *testing.T) (settings []string) {
	for _, match := range regexp.MustCompile(`(?m)^  (HOOKSET_\w+): (.*)$`).FindAllStringSubmatch(manual.Commands(t, kubeadmPage, settingsStep), -1) {
		settings = append(settings, match[1]+"="+match[2])
	}
	return settings
}

// kubeadmInit leaves what that command does with the page's configuration: one control plane, which is not Ready.
func kubeadmInit(t *testing.T) (*testcluster.Cluster, kubelet) {
	t.Helper()
	t.Parallel()
	c := testcluster.Start(t, append([]string{"--admission-control-config-file=" + tempFile(t, hardened)}, kubeadmFlags...)...)
	c.StartScheduling()
	first := register(t, c, "control-1", "10.0.0.10", strings.Trim(manual.Object(t, kubeadmPage, "KubeletConfiguration").Get("registerWithTaints").Raw, "[]"))
	c.Kubectl("", "label", "node", first.name, controlPlaneRole+"=").OK(t)
	c.Kubectl("", "taint", "node", first.name, controlPlaneRole+":NoSchedule").OK(t)
	c.Kubectl("", "apply", "--filename="+filepath.Join("testdata", "kubeadm-addons.yaml")).OK(t)
	first.run("kube-proxy")
	return c, first
}

func kubeadmJoin(t *testing.T, c *testcluster.Cluster, name, ip string) kubelet {
	t.Helper()
	taints := cmp.Or(manual.Object(t, kubeadmPage, "JoinConfiguration").Get("nodeRegistration.taints").Raw, manual.Object(t, kubeadmPage, "KubeletConfiguration").Get("registerWithTaints").Raw)
	return register(t, c, name, ip, strings.Trim(taints, "[]"))
}

func awaitDescribed(t *testing.T, c *testcluster.Cluster, object, text string) {
	t.Helper()
	testcluster.Eventually(t, "kubectl describe "+object+" to say "+text, func() bool {
		return strings.Contains(c.Kubectl("", "describe", "--namespace=kube-system", object).OK(t), text)
	})
}

// The page is written for hookset-operator. Under the stock operator, no image is built, and the CNI has a namespace of its own.
func TestKubeadmPageFromInitToAReleasedWorker(t *testing.T) {
	underEach(t, bothOperators, followKubeadmPage)
}

func followKubeadmPage(t *testing.T) {
	c, first := kubeadmInit(t)
	hooks := append([]string{setProviderID}, programs.HooksOffByDefault...)
	binaries := hookPaths(t, hooks)
	first.request("first", "10.0.0.10")
	afterRestart := first.request("after-restart", "10.0.0.10") // kubeadm init restarts the kubelet
	p := newProject(t, c)
	recordings := t.TempDir()
	p.env = append(p.env, everySecond)
	page := manual.Follow(t, kubeadmPage)
	p.imageName = startRegistry(t) + "/hookset:1"
	cniNamespace := "kube-system"
	if testoperator.Under(t) == testoperator.Stock {
		cniNamespace = "kube-flannel"
	}

	p.follow(page.Next(templatesStep))
	settings := page.Next(settingsStep)
	settings.Text = strings.NewReplacer("kube-system/cilium", cniNamespace+"/cilium",
		"settings:\n", "operator: "+testoperator.Under(t)+"\nsettings:\n  HOOKSET_RECORD_DIR: "+recordings+"\n").Replace(settings.Text)
	p.follow(settings)
	build := page.Next(imageStep)
	if testoperator.Under(t) == testoperator.Hookset {
		p.follow(build)
		unpack(t, p.imageName, p.image)
		for i, name := range hooks {
			binaries[i] = filepath.Join(p.image, name)
		}
	}
	cni := "{apiVersion: v1, kind: Namespace, metadata: {name: kube-system, labels: {pod-security.kubernetes.io/enforce: privileged}}}\n---\n" +
		programs.ReadFile(t, filepath.Join("testdata", "cni.yaml"))
	c.Kubectl(strings.ReplaceAll(cni, "kube-system", cniNamespace), "apply", "--filename=-").OK(t)
	p.follow(page.Next(installStep))
	pod := first.run("hookset").Get("spec")
	expectEqual(t, pod.Get(`[hostNetwork,priority,containers.0.env.#(name=="SHELL_OPERATOR_LISTEN_ADDRESS").value,containers.0.startupProbe.httpGet.host,containers.0.livenessProbe.httpGet.host]`).Raw,
		`[true,2000000000,"127.0.0.1","127.0.0.1","127.0.0.1"]`)
	expectEqual(t, pod.Get("tolerations.#(tolerationSeconds>0)#.key").Raw, list("node.kubernetes.io/unreachable"))
	check := page.Next(installStep)
	testcluster.Eventually(t, "the roles to take effect", func() bool { return !strings.Contains(p.try(check.Text).Stdout, "may not") })
	op := testoperator.Pod(t, c, testoperator.Deployment, binaries...).WithElection()
	if testoperator.Under(t) == testoperator.Hookset {
		op.WithProgram(filepath.Join(p.image, testoperator.Hookset))
	}
	op.Start()
	c.Await(afterRestart, csrDecisions, list("Approved"))
	awaitPod(t, c, "coredns", "")

	first.run("cni-controller")
	first.run("cilium")
	first.report(`{conditions: [{type: Ready, status: "True"}]}`)
	first.run("coredns")
	testcluster.Eventually(t, "all hooks to have started", func() bool { return p.try(check.Text).Exit == 0 })
	check.Output = strings.ReplaceAll(check.Output, "kube-system", cniNamespace)
	if testoperator.Under(t) == testoperator.Stock { // no kubelet serves its log here
		check.Output = strings.Replace(check.Output, " is Ready\n", " is Ready\n  skip  cannot see the hooks' runs...\n", 1)
	}
	expectAllIn(t, p.try("hookctl doctor --set HOOKSET_GATE_DAEMONSETS=kube-system/calico").Stdout, "FAIL  the DaemonSet kube-system/calico does not exist")
	expectAllIn(t, p.follow(check), "ok    may approve signers", "ok    its templates are valid", "ok    the Node control-1 can take the pod", "0 problems.")

	worker := kubeadmJoin(t, c, "metal-1", "10.0.0.11")
	worker.request("stray", "192.0.2.1")
	awaitDescribed(t, c, "csr/stray", "The request stays pending: 192.0.2.1 is outside HOOKSET_CSR_IP_RANGES")
	c.Kubectl("", "delete", "events", "--field-selector=reason=RequestPending").OK(t) // as the API server does after an hour
	awaitDescribed(t, c, "csr/stray", "The request stays pending")
	worker.run("cilium")
	worker.report(`{conditions: [{type: Ready, status: "True"}]}`)
	awaitDescribed(t, c, "node/metal-1", "The taint hookset.io/not-ready stays: the Pod of the DaemonSet kube-system/kube-proxy is not Ready\n")
	c.Await(node("metal-1"), "["+providerID+","+workerRole+","+taintKeys+"]", `["static:///metal-1","",`+list(gateKey)+"]")
	c.Kubectl("", "create", "deployment", "shop", "--image=shop").OK(t)
	awaitPod(t, c, "shop", "")
	expectNoMoreRequests(t, c, op, hooks...) // while a Node and a request wait

	c.Await(worker.requestLater("own", "10.0.0.11"), csrDecisions, list("Approved"))
	worker.run("kube-proxy")
	worker.run("shop")
	c.Await(node("metal-1"), taintKeys, "") // the Node controller takes its own taints off some seconds later
	p.follow(page.Next(joinStep))

	c.Kubectl("", "patch", "--namespace=kube-system", "configmap/node-templates", `--patch={"data":{"gpu":"{selector: gpu, label: {a: b}}"}}`).OK(t)
	awaitDescribed(t, c, "configmap/node-templates", `the template gpu is invalid: "label": unknown key`)
	c.Kubectl("", "patch", "--namespace=kube-system", "configmap/node-templates", `--patch={"data":{"gpu":null}}`).OK(t)
	testcluster.Eventually(t, "the hooks' Events to go", func() bool {
		all := c.Kubectl("", "get", "events", "--all-namespaces", "--output=json").OK(t)
		return !regexp.MustCompile("StartupTaintKept|RequestPending|TemplateProblem").MatchString(all)
	})
	expectNoMoreRequests(t, c, op, hooks...)
	// Three hooks, the kubelet and a controller write a new Node at once, and the operator gives up after a few conflicts.
	op.ExpectNoErrors("Operation cannot be fulfilled on nodes")
	op.Kill()
	for _, name := range programs.HooksOffByDefault {
		files, err := filepath.Glob(filepath.Join(recordings, name, "*-changed.json"))
		programs.Must(t, err)
		var replayed string
		for _, file := range files {
			replayed += runHookctl(t, "replay", programs.Hook(t, name), file).OK(t)
		}
		expectAllIn(t, replayed, "CreateOrUpdate", "DeleteInBackground")
		expectEqual(t, strings.Count(replayed, "same as recorded"), fmt.Sprint(len(files)))
	}
}

func TestChartOnANewCluster(t *testing.T) {
	testoperator.Use(t, testoperator.Hookset)
	c, first := kubeadmInit(t)
	programs.Hook(t, setProviderID)
	p := newProject(t, c)
	doctor := func() programs.Result { return p.try("hookctl doctor set-provider-id --as ops/hooks") }
	expectAllIn(t, doctor().Stdout, "FAIL  no Node can take the pod that hookctl manifests would give: it does not tolerate the taint", "install with --bootstrap")

	p.run("hookctl chart set-provider-id --image hookset --out chart; helm install hooks ./chart --namespace ops --create-namespace")
	pending := awaitPod(t, c, "hooks", "").Get("metadata.name").Str
	expectAllIn(t, doctor().Stdout, "FAIL  no Node can take the pod of the Deployment ops/hooks")

	p.run("helm upgrade hooks ./chart --namespace ops --set bootstrap=true")
	var fix []string
	testcluster.Eventually(t, "doctor to find the Pod Security level", func() bool {
		fix = regexp.MustCompile(`cannot be created: .*violates PodSecurity.*\n +fix: (.*)`).FindStringSubmatch(doctor().Stdout)
		return fix != nil
	})
	p.run(fix[1])
	if name := first.run("hooks").Get("metadata.name").Str; name == pending {
		t.Error("the pod that needs a pod network was scheduled")
	}
	expectAllIn(t, doctor().Stdout, "FAIL  there is no leader")
	testoperator.Pod(t, c, deploymentRef("ops", "hooks"), programs.Hook(t, setProviderID)).WithElection().Start()
	testcluster.Eventually(t, "doctor to pass", func() bool { return strings.HasSuffix(doctor().Stdout, " is Ready\n\n0 problems.\n") })
	expectAllIn(t, p.run("hookctl doctor set-provider-id"), "ok    the Node control-1 can take the pod of the Deployment ops/hooks")
}
