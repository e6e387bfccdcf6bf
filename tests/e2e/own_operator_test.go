package e2e

import (
	"path"
	"strings"
	"testing"

	"github.com/hookset/hookset/tests/internal/manual"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

const ownOperatorPage = "docs/guides/own-operator.md"

// TestImage follows the page's Dockerfile.
func TestOnlyTheNamedHooksJoinAnOperatorOfYourOwn(t *testing.T) {
	c := start(t)
	p := newProject(t, c)
	p.run(`kubectl create namespace operators
kubectl --namespace operators create serviceaccount shell-operator
kubectl --namespace operators create deployment shell-operator --image example.com/shell-operator`)
	hookPaths(t, programs.AllHooks) // they are built beside hookctl
	programs.WriteFile(t, path.Join(p.dir, "hookset.yaml"), pageConfig(t, ownOperatorPage))
	page := manual.Follow(t, ownOperatorPage)
	p.run(page.Next("Grant the rights").Text)
	p.run(page.Next("In a running operator's pod").Text)

	// The test plays the kubelet: it runs the init container's command, and mounts the volume where the pod has it.
	pod := c.Get(deploymentRef("operators", "shell-operator")).Get("spec.template.spec")
	expectEqual(t, pod.Get("[containers.#,containers.0.volumeMounts.0.name,volumes.0.name]"), `[1,"hookset","hookset"]`)
	var command []string
	inInit := strings.NewReplacer("/hooks", path.Dir(programs.Hook(t, removeCSITaints)), pod.Get("initContainers.0.volumeMounts.0.mountPath").Str, p.image)
	for _, word := range pod.Get("initContainers.0.command").Array() {
		command = append(command, inInit.Replace(word.Str))
	}
	hooks := map[string]string{"z-own.sh": tempFile(t, "#!/bin/sh\n"+`[ "$1" ] && echo '{configVersion: v1, onStartup: 1}' || echo own hook has run`)}
	for _, name := range strings.Fields(p.run(`"$@"; ls "$IMAGE"`, command...)) {
		hooks[path.Join(strings.TrimPrefix(pod.Get("containers.0.volumeMounts.0.mountPath").Str, "/hooks/"), name)] = path.Join(p.image, name)
	}

	c.Create(csiNode("a"), ownedCSINode("a", c.Create(node("a"), `spec: {taints: [`+csiTaint+`]}`)))
	testcluster.Eventually(t, "the roles to take effect", func() bool {
		return strings.Contains(p.try("hookctl doctor").Stdout, "ok    may list, watch csinodes")
	})
	op := testoperator.Scripts(t, tempFile(t, c.ServiceAccountKubeconfig("operators", "shell-operator")), hooks).Start()
	c.Await(node("a"), taintKeys, list(notReadyKey))
	op.AwaitLog("own hook has run")
	op.AwaitLog(`"hookset/remove-csi-taints"`)
	c.Expect(node("a"), providerID, "")
	op.ExpectNoErrors()
}

func TestHooksAreChosenByTheirNamesInTheLog(t *testing.T) {
	for _, setting := range []string{"HOOKSET_DISABLE=hookset/a/set-provider-id", "HOOKSET_ONLY=hookset/b/remove-csi-taints"} {
		t.Run(setting, func(t *testing.T) {
			c := start(t)
			c.Create(csiNode("a"), ownedCSINode("a", c.Create(node("a"), `spec: {taints: [`+csiTaint+`]}`)))
			// The operator starts them in this order.
			hooks := map[string]string{"hookset/a/" + setProviderID: programs.Hook(t, setProviderID), "hookset/b/" + removeCSITaints: programs.Hook(t, removeCSITaints)}
			op := testoperator.Scripts(t, c.AdminKubeconfig, hooks).With(setting).Start()
			c.Await(node("a"), taintKeys, list(notReadyKey))
			c.Expect(node("a"), providerID, "")
			op.ExpectNoErrors()
		})
	}
}
