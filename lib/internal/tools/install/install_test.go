package install

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tooltest"
)

func described(description protocol.Description) *program.Hook {
	return &program.Hook{Described: true, Description: description}
}

func watching(name, namespace, object string) *program.Hook {
	permission := protocol.Permission{APIVersion: "v1", Kind: "Secret", Namespaces: []string{namespace}, Names: []string{object}, Verbs: []string{"list", "watch"}}
	return described(protocol.Description{Name: name, Watches: []protocol.Watched{{Permission: permission}}})
}

// printed returns the keys of the manifests' objects, and the objects.
func printed(t *testing.T, in Installation) (keys []string, _ kube.Objects) {
	t.Helper()
	certificate, err := in.Certificate(t.Context(), nil)
	tooltest.Must(t, err)
	text, _, err := in.Manifests(nil, certificate)
	tooltest.Must(t, err)
	sources, err := kube.ReadObjects(strings.NewReader(text), kube.Stdin)
	tooltest.Must(t, err)
	objects := kube.Objects{}
	for _, source := range sources {
		keys = append(keys, kube.KeyOf(source.Object).String())
		objects[kube.KeyOf(source.Object)] = source.Object
	}
	return keys, objects
}

func TestManifestsHaveARoleWhereAHookNeedsOne(t *testing.T) {
	in := Installation{Name: "a", Namespace: "own", Image: "i", Hooks: []*program.Hook{watching("one", "team", "token")}}
	keys, _ := printed(t, in)
	tooltest.Equal(t, keys, "[Namespace own ServiceAccount own/a Role team/own:a RoleBinding team/own:a Deployment own/a]")
	tooltest.Equal(t, in.NamespacesBesides(), "[team]")

	// With a second hook, a missing namespace must not keep the operator from starting.
	in.Hooks = append(in.Hooks, watching("two", "own", "other"))
	_, objects := printed(t, in)
	tooltest.Equal(t, objects.Named("ClusterRole own:a").Object["rules"], "[map[apiGroups:[] resourceNames:[token] resources:[secrets] verbs:[list watch]]]")
}

func TestOnlyTheNamedHooksAreEnabled(t *testing.T) {
	script := &program.Hook{Description: protocol.Description{Name: "script"}}
	in := Installation{Hooks: []*program.Hook{watching("one", "a", "b"), script}, Settings: map[string]string{"A": "$(B)"}}
	variables := in.Variables()
	tooltest.Equal(t, []string{variables["HOOKSET_ONLY"], variables["HOOKSET_DISABLE"], variables["HOME"]}, "[one  /tmp]")
	tooltest.Equal(t, in.environment()[0].Value, "$$(B)")
}

func TestWebhookGetsAServiceAndACertificateForIt(t *testing.T) {
	in := Installation{Name: "a", Namespace: "own", Image: "i", Hooks: []*program.Hook{described(protocol.Description{Webhooks: []protocol.Reviewed{{Type: "Validating"}}})}}
	keys, objects := printed(t, in)
	tooltest.Contains(t, keys, "Service own/a-admit Secret own/a-tls Deployment own/a ValidatingWebhookConfiguration own.a-hooks")
	var secret corev1.Secret
	tooltest.Must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(objects.Named("Secret own/a-tls").Object, &secret))
	pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
	tooltest.Must(t, err)
	tooltest.Must(t, pair.Leaf.VerifyHostname("a-admit.own.svc"))
}

func TestWhatWouldNotRunIsRefused(t *testing.T) {
	for cause, in := range map[string]Installation{
		"lower-case letters":     {Name: "A", Namespace: "a", Image: "i"},
		"is not an image":        {Name: "a", Namespace: "a", Image: "i j"},
		"follows from the hooks": {Name: "a", Namespace: "a", Image: "i", Settings: map[string]string{"HOOKSET_ONLY": "a"}},
		"is not a port":          {Name: "a", Namespace: "a", Image: "i", Settings: map[string]string{ListenPortVariable: "70000"}},
		"is below its request":   {Name: "a", Namespace: "a", Image: "i", Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"memory": resource.MustParse("64Mi")}}},
	} {
		tooltest.Contains(t, in.Check(), cause)
	}
}

func TestModuleKeepsEditsAndDropsOnlyItsOwnHooks(t *testing.T) {
	dir, binary := t.TempDir(), tooltest.Write(t, "binary", "#!/bin/sh\necho \"$A $HOOKSET_OPERATOR\"")
	write := func(name string) []string {
		module := Module{Name: "m", Hooks: []*program.Hook{watching(name, "a", "b")}, Executables: []string{binary}, Settings: map[string]string{"A": "it's"}}
		kept, err := module.Write(dir)
		tooltest.Must(t, err)
		return kept
	}
	tooltest.Equal(t, write("one"), "[]")
	tooltest.Must(t, errors.Join(os.WriteFile(dir+"/Chart.yaml", nil, 0o600), os.WriteFile(dir+"/hooks/theirs.hook", nil, 0o600)))
	tooltest.Equal(t, write("two"), "[Chart.yaml]")
	launchers, _ := fs.Glob(os.DirFS(dir), "hooks/*.hook")
	tooltest.Equal(t, launchers, "[hooks/theirs.hook hooks/two.hook]")
	output, err := exec.Command(dir + "/hooks/two.hook").Output()
	tooltest.Must(t, err)
	tooltest.Equal(t, string(output), "it's addon-operator\n")
}

func TestHooksetOperatorMayRecordEventsOnlyWhereHooksWrite(t *testing.T) {
	may := func(verb, kind string, namespaces ...string) protocol.Permission {
		return protocol.Permission{APIVersion: "v1", Kind: kind, Namespaces: namespaces, Verbs: []string{verb}}
	}
	anywhere := []protocol.Watched{{Permission: may("watch", "Namespace")}}
	for want, description := range map[string]protocol.Description{
		"[]":              {Writes: []protocol.Permission{may("get", "Secret")}},
		`["default"]`:     {Writes: []protocol.Permission{may("update", "Node")}},
		`["a" "b"]`:       {Writes: []protocol.Permission{may("update", "Secret", "a", "b")}, Watches: anywhere},
		`["a" "default"]`: {Writes: []protocol.Permission{may("create", "Secret", "a")}, Watches: anywhere},
		`[""]`:            {Writes: []protocol.Permission{may("update", "Node"), may("delete", "Secret")}},
	} {
		var namespaces []string
		for _, need := range (Installation{HooksetOperator: true, Hooks: []*program.Hook{described(description)}}).OwnNeeds() {
			namespaces = append(namespaces, need.Namespace)
		}
		tooltest.Equal(t, fmt.Sprintf("%q", namespaces), want)
	}
}

func TestModulesHaveAddonOperatorsNames(t *testing.T) {
	ask := tooltest.AskAddonOperator(t)
	for _, name := range []string{"a", "node-manager", "nodeManager", "l2-load-balancer", "l2LoadBalancer", "api-v1", "myHTTPServer"} {
		m := Module{Name: name}
		m.Hooks = []*program.Hook{{Description: protocol.Description{Values: [][]string{{name}}}}}
		valuesKey := strings.TrimSuffix(m.switchKey(), program.EnabledSuffix)
		tooltest.Equal(t, valuesKey+" "+m.DefaultName("", nil), ask(tooltest.AddonQuestion{Module: name}))
	}
}
