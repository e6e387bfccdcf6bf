package apiserver

import (
	"net"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/hookset/hookset/lib/internal/tools/host"
)

// A User is one of those that a Server knows.
type User int

const (
	// Admin may do everything.
	Admin User = iota
	// Operator is a ServiceAccount, and may do what it has been granted.
	Operator
)

// AccountName is the name of the Operator's ServiceAccount, and of its namespace. Neither object exists.
const AccountName = "hookctl"

// Token is a user's bearer token.
func (s *Server) Token(user User) string { return s.tokens[user] }

// Certificate is what a client must trust.
func (s *Server) Certificate() ([]byte, error) { return os.ReadFile(s.path("apiserver.crt")) }

// WriteKubeconfig writes a file that knows this cluster and no other.
func (s *Server) WriteKubeconfig(path string, user User) error {
	config, err := s.kubeconfig(user)
	if err != nil {
		return err
	}
	content, err := clientcmd.Write(config)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

func (s *Server) kubeconfig(user User) (clientcmdapi.Config, error) {
	const name = "hookset"
	certificate, err := s.Certificate()
	return clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + net.JoinHostPort(host.Loopback, s.Port), CertificateAuthorityData: certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: s.tokens[user]}},
	}, err
}

func (s *Server) restConfig(user User) (*rest.Config, error) {
	kubeconfig, err := s.kubeconfig(user)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(kubeconfig, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}
