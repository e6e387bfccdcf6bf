package testcluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/hookset/hookset/tests/internal/programs"
)

// Kubeconfig returns a kubeconfig for a new user. The group system:masters may do everything.
func (c *Cluster) Kubeconfig(user string, groups ...string) string {
	c.t.Helper()
	added, err := c.env.AddUser(envtest.User{Name: user, Groups: groups}, nil)
	programs.Must(c.t, err)
	kubeconfig, err := added.KubeConfig()
	programs.Must(c.t, err)
	return string(kubeconfig)
}

// ServiceAccountKubeconfig returns a kubeconfig with a real token of the account.
func (c *Cluster) ServiceAccountKubeconfig(namespace, name string) string {
	c.t.Helper()
	config, err := clientcmd.LoadFromFile(c.AdminKubeconfig)
	programs.Must(c.t, err)
	for user := range config.AuthInfos {
		config.AuthInfos[user] = &clientcmdapi.AuthInfo{Token: strings.TrimSpace(c.Kubectl("", "create", "token", name, "--namespace="+namespace).OK(c.t))}
	}
	kubeconfig, err := clientcmd.Write(*config)
	programs.Must(c.t, err)
	return string(kubeconfig)
}

// Kubectl runs the real kubectl, as the administrator unless args name another kubeconfig.
func (c *Cluster) Kubectl(stdin string, args ...string) programs.Result {
	c.t.Helper()
	cmd := exec.Command(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), args...)
	cmd.Env = []string{"KUBECONFIG=" + c.AdminKubeconfig, "HOME=" + filepath.Dir(c.AdminKubeconfig)}
	cmd.Stdin = strings.NewReader(stdin)
	return programs.Finish(c.t, cmd)
}
