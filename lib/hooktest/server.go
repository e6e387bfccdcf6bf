package hooktest

import (
	"path/filepath"
	"testing"

	"github.com/hookset/hookset/lib/internal/tools/apiserver"
)

// A Server is an empty kube-apiserver with its etcd, on loopback, for a test that a [Scenario] cannot
// express. It has no operator and no controllers. Its methods end the test on an error.
type Server struct {
	// Kubeconfig is the path of a kubeconfig for the user "admin", who may do everything.
	Kubeconfig string

	t      testing.TB
	server *apiserver.Server
}

// StartServer returns a Server that stops with the test. The flags are added to those of kube-apiserver.
func StartServer(t testing.TB, flags ...string) *Server {
	t.Helper()
	server, err := apiserver.Start(t.Context(), flags...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	s := &Server{Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), t: t, server: server}
	if err := server.WriteKubeconfig(s.Kubeconfig, apiserver.Admin); err != nil {
		t.Fatal(err)
	}
	return s
}

// Restart kills the API server, calls meanwhile, and starts the server again with the same address and objects.
func (s *Server) Restart(meanwhile func()) {
	s.t.Helper()
	if err := s.server.Restart(s.t.Context(), meanwhile); err != nil {
		s.t.Fatal(err)
	}
}
