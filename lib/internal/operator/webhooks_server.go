package operator

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/shell-operator/pkg/webhook/server"
)

const (
	// serverTimeout is that of the stock operator's servers, for a TLS handshake too.
	serverTimeout = 10 * time.Second
	// idleTimeout is longer than the API server's 90 seconds, so that no connection closes under a new request.
	idleTimeout = 2 * time.Minute
	// quietPeriod without a request is taken to mean that the Service no longer sends connections to a pod that ends.
	// It covers a handshake, during which a request is not counted yet.
	quietPeriod = serverTimeout
	// maxDrain is within a pod's default grace period.
	maxDrain  = 25 * time.Second
	drainTick = 100 * time.Millisecond
)

// A webhookServer takes the settings of one of shell-operator's, and can change its certificate while it runs.
type webhookServer struct {
	settings    server.Settings
	namespace   string
	certificate atomic.Pointer[tls.Certificate]
}

func (w *Webhooks) listen(settings server.Settings, handler http.Handler) (*webhookServer, error) {
	s := &webhookServer{settings: settings, namespace: w.operator.settings.App.Namespace}
	certificate, err := s.readCertificate()
	if err != nil {
		return nil, err
	}
	s.certificate.Store(certificate)
	config := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil }}
	if len(settings.ClientCAPaths) > 0 {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs = x509.NewCertPool()
	}
	for _, path := range settings.ClientCAPaths {
		bundle, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if !config.ClientCAs.AppendCertsFromPEM(bundle) {
			return nil, fmt.Errorf("the client CA %s holds no certificate", path)
		}
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(settings.ListenAddr, settings.ListenPort))
	if err != nil {
		return nil, err
	}
	listening := &http.Server{TLSConfig: config, ReadTimeout: serverTimeout, IdleTimeout: idleTimeout}
	listening.Handler = http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPost { // and not a probe of /healthz
			defer w.begin()()
		}
		// Closing an idle connection instead would lose a request that is on its way.
		if w.isDraining.Load() {
			response.Header().Set("Connection", "close")
		}
		handler.ServeHTTP(response, request)
	})
	go func() { log.Fatal("cannot serve webhooks", log.Err(listening.ServeTLS(listener, "", ""))) }()
	return s, nil
}

func (s *webhookServer) readCertificate() (*tls.Certificate, error) {
	certificate, err := tls.LoadX509KeyPair(s.settings.ServerCertPath, s.settings.ServerKeyPath)
	if err != nil {
		return nil, fmt.Errorf("the webhooks' certificate: %w", err)
	}
	return &certificate, nil
}

// renew changes to the certificate in the files once all CA bundles trust it. It says why they do not trust the one that is then served.
func (s *webhookServer) renew(bundles [][]byte) error {
	served := s.certificate.Load()
	stored, err := s.readCertificate()
	if err == nil && !bytes.Equal(stored.Leaf.Raw, served.Leaf.Raw) && s.verify(stored, bundles) == nil {
		s.certificate.Store(stored)
		log.Info("serving a renewed certificate", "service", s.settings.ServiceName)
		return nil
	}
	return s.verify(served, bundles)
}

func (s *webhookServer) verify(certificate *tls.Certificate, bundles [][]byte) error {
	for _, bundle := range bundles {
		if err := Verify(certificate, s.settings.ServiceName+"."+s.namespace+".svc", bundle); err != nil {
			return fmt.Errorf("a webhook's caBundle does not trust the certificate of %s: %w", s.settings.ServiceName, err)
		}
	}
	return nil
}

// Verify judges a webhook's certificate as the API server does. An empty host is not checked.
func Verify(certificate *tls.Certificate, host string, bundle []byte) error {
	options := x509.VerifyOptions{DNSName: host, Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	options.Roots.AppendCertsFromPEM(bundle)
	for _, raw := range certificate.Certificate[1:] {
		if intermediate, err := x509.ParseCertificate(raw); err == nil {
			options.Intermediates.AddCert(intermediate)
		}
	}
	_, err := certificate.Leaf.Verify(options)
	return err
}

func (w *Webhooks) begin() (end func()) {
	w.begun.Add(1)
	return func() { w.answered.Add(1) }
}

// Drain goes on answering, and closes each connection after its answer. The API server would otherwise keep
// its connections to this pod, whatever the Service says. No fixed time is enough for a busy kube-proxy.
func (w *Webhooks) Drain() {
	w.isDraining.Store(true)
	isServing, began := w.admission != nil || w.conversion != nil, time.Now()
	for lastBusy := began; isServing && time.Since(lastBusy) < quietPeriod && time.Since(began) < maxDrain; {
		answered := w.answered.Load()
		time.Sleep(drainTick)
		if w.begun.Load() != answered {
			lastBusy = time.Now()
		}
	}
}
