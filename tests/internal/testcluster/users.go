package testcluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/hookset/hookset/tests/internal/programs"
)

// An authority signs the certificates of users.
type authority struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate
}

func newAuthority(t testing.TB) authority {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	programs.Must(t, err)
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "users", NotBefore: time.Now().Add(-time.Hour)}, key)
	programs.Must(t, err)
	return authority{key, certificate}
}

func (a authority) encoded() []byte { return encodeCertificate(a.certificate.Raw) }

func encodeCertificate(raw []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: raw})
}

// Kubeconfig returns a kubeconfig with a new certificate for a user. The group system:masters may do everything.
func (c *Cluster) Kubeconfig(user string, groups ...string) string {
	c.t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	programs.Must(c.t, err)
	encodedKey, err := keyutil.MarshalPrivateKeyToPEM(key)
	programs.Must(c.t, err)
	signer := c.authority.certificate
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: user, Organization: groups}, NotBefore: signer.NotBefore, NotAfter: signer.NotAfter,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	raw, err := x509.CreateCertificate(rand.Reader, template, signer, key.Public(), c.authority.key)
	programs.Must(c.t, err)
	return c.kubeconfigWith(&clientcmdapi.AuthInfo{ClientCertificateData: encodeCertificate(raw), ClientKeyData: encodedKey})
}

// ServiceAccountKubeconfig returns a kubeconfig with a real token of the account.
func (c *Cluster) ServiceAccountKubeconfig(namespace, name string) string {
	c.t.Helper()
	accounts := kubernetes.NewForConfigOrDie(c.Config).CoreV1().ServiceAccounts(namespace)
	request, err := accounts.CreateToken(c.t.Context(), name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	programs.Must(c.t, err)
	return c.kubeconfigWith(&clientcmdapi.AuthInfo{Token: request.Status.Token})
}

func (c *Cluster) kubeconfigWith(credentials *clientcmdapi.AuthInfo) string {
	c.t.Helper()
	config, err := clientcmd.LoadFromFile(c.AdminKubeconfig)
	programs.Must(c.t, err)
	for user := range config.AuthInfos {
		config.AuthInfos[user] = credentials
	}
	kubeconfig, err := clientcmd.Write(*config)
	programs.Must(c.t, err)
	return string(kubeconfig)
}

// Kubectl runs the real kubectl, as the administrator unless args name another kubeconfig.
func (c *Cluster) Kubectl(stdin string, args ...string) programs.Result {
	c.t.Helper()
	cmd := exec.Command(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), args...)
	cmd.Env = []string{"KUBECONFIG=" + c.AdminKubeconfig, "HOME=" + c.home, "GOGC=" + os.Getenv("GOGC")}
	cmd.Stdin = strings.NewReader(stdin)
	return programs.Finish(c.t, cmd)
}
