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

const certificateFile = "apiserver.crt"

// Token is a user's bearer token.
func (s *Server) Token(user User) string { return s.tokens[user] }

// Certificate is what a client must trust.
func (s *Server) Certificate() ([]byte, error) { return os.ReadFile(s.path(certificateFile)) }

// WriteKubeconfig writes a file that knows this cluster and no other.
func (s *Server) WriteKubeconfig(path string, user User) error {
	const name = "hookset"
	certificate, err := s.Certificate()
	if err != nil {
		return err
	}
	content, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: s.restConfig(user).Host, CertificateAuthorityData: certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: s.tokens[user]}},
	})
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

func (s *Server) restConfig(user User) *rest.Config {
	return &rest.Config{
		Host: "https://" + net.JoinHostPort(host.Loopback, s.Port), TLSClientConfig: rest.TLSClientConfig{CAFile: s.path(certificateFile)},
		BearerToken: s.tokens[user], UserAgent: "hookctl", QPS: -1, WarningHandler: rest.NoWarnings{},
	}
}
