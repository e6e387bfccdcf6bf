package testoperator

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testcluster"
)

// Name is that of the generated Deployment, its ServiceAccount and their namespace.
const Name = "hookset"

// Deployment is the generated one.
var Deployment = hook.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: Name, Name: Name}

// Hookctl runs a command on shipped hooks.
func Hookctl(t testing.TB, command string, hooks []string, args ...string) programs.Result {
	t.Helper()
	args = append([]string{command}, args...)
	for _, name := range hooks {
		args = append(args, programs.Hook(t, name))
	}
	return programs.Exec(t, []string{"GOGC=" + os.Getenv("GOGC")}, programs.Build(t, "cmd/hookctl"), args...)
}

// DefaultRetry gives the hooks their usual retry. A test that sets no HOOKSET_RETRY has none, so that
// a retry cannot hide a missed event.
const DefaultRetry = "HOOKSET_RETRY="

func setFlags(settings []string) []string {
	flags := []string{"--set=HOOKSET_RETRY=@every 24h"}
	for _, setting := range settings {
		flags = append(flags, "--set="+setting)
	}
	return flags
}

// Install applies the generated manifests. It returns the environment that the pod
// would get, and a kubeconfig of its ServiceAccount.
func Install(t testing.TB, cluster *testcluster.Cluster, hooks []string, settings ...string) (env []string, kubeconfig string) {
	t.Helper()
	install(t, cluster, hooks, setFlags(settings))
	return podOf(cluster, Deployment)
}

// InstallBinary applies the manifests of a hook that is none of the shipped ones.
func InstallBinary(t testing.TB, cluster *testcluster.Cluster, binary string, settings ...string) {
	t.Helper()
	install(t, cluster, nil, append(setFlags(settings), binary))
}

func install(t testing.TB, cluster *testcluster.Cluster, hooks, args []string) {
	t.Helper()
	args = append(args, "--operator="+Under(t))
	cluster.Apply(Hookctl(t, "manifests", hooks, append(args, "--image=hookset", "--namespace="+Name)...).OK(t))
	testcluster.Eventually(t, "the roles to take effect", func() bool {
		doctor := Hookctl(t, "doctor", hooks, append(args, "--kubeconfig="+cluster.AdminKubeconfig, "--as="+Name+"/"+Name)...)
		return !strings.Contains(doctor.Stdout, "may not")
	})
}

func podOf(cluster *testcluster.Cluster, deployment hook.Ref) (env []string, kubeconfig string) {
	pod := cluster.Get(deployment).Get("spec.template.spec")
	for _, variable := range pod.Get("containers.0.env").Array() {
		value := strings.ReplaceAll(variable.Get("value").Str, "$$", "$")
		if source := variable.Get("valueFrom.secretKeyRef"); source.Exists() {
			data := cluster.Get(testcluster.Secret(deployment.Namespace, source.Get("name").Str)).Get("data").Map()
			decoded, _ := base64.StdEncoding.DecodeString(data[source.Get("key").Str].Str) // the server has encoded it
			value = string(decoded)
		}
		env = append(env, variable.Get("name").Str+"="+value)
	}
	return env, cluster.ServiceAccountKubeconfig(deployment.Namespace, pod.Get("serviceAccountName").Str)
}
