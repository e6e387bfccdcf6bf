package install

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// CAKey is where the operator finds the CA bundle that it registers.
const CAKey = "ca.crt"

// SecretName is that of the webhooks' certificate.
func (in Installation) SecretName() string { return in.Name + "-tls" }

// Secret holds a certificate that is its own CA.
func (in Installation) Secret(pem, key []byte) *corev1.Secret {
	return &corev1.Secret{
		TypeMeta: typeMeta("v1", "Secret"), ObjectMeta: in.meta(in.Namespace, in.SecretName()), Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{corev1.TLSCertKey: pem, corev1.TLSPrivateKeyKey: key, CAKey: pem},
	}
}

// CertManagerObjects have cert-manager write the Secret.
func (in Installation) CertManagerObjects() []runtime.Object {
	var hosts []any
	for _, host := range in.Hosts() {
		hosts = append(hosts, host)
	}
	labels := map[string]any{}
	for key, value := range in.labels() {
		labels[key] = value
	}
	object := func(kind string, spec map[string]any) runtime.Object {
		o := &unstructured.Unstructured{Object: map[string]any{"apiVersion": certManagerVersion, "kind": kind, "spec": spec}}
		o.SetNamespace(in.Namespace)
		o.SetName(in.SecretName())
		o.SetLabels(in.labels())
		return o
	}
	return []runtime.Object{
		object("Issuer", map[string]any{"selfSigned": map[string]any{}}),
		object("Certificate", map[string]any{
			"secretName": in.SecretName(), "secretTemplate": map[string]any{"labels": labels},
			"commonName": "hookset", "dnsNames": hosts, "duration": certificateLifetime.String(),
			"issuerRef": map[string]any{"kind": "Issuer", "name": in.SecretName()},
		}),
	}
}

const certManagerVersion = "cert-manager.io/v1"

// certificateObjects hold a new key at each call, unless cert-manager makes it.
func (in Installation) certificateObjects() ([]runtime.Object, error) {
	switch {
	case !in.HasWebhooks():
		return nil, nil
	case in.CertManager:
		return in.CertManagerObjects(), nil
	}
	pem, key, err := SelfSigned(in.Hosts()...)
	return []runtime.Object{in.Secret(pem, key)}, err
}

// certificateLifetime is long, since nothing renews the certificate of an operator that runs.
const certificateLifetime = 3650 * 24 * time.Hour

// SelfSigned returns PEM for some host names or addresses. The certificate is its own CA bundle, and can sign no other.
func SelfSigned(hosts ...string) (certificate, key []byte, _ error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "hookset"},
		NotBefore: time.Now().Add(-time.Hour), // the API server's clock may be behind
		NotAfter:  time.Now().Add(certificateLifetime),
		KeyUsage:  x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	raw, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		return nil, nil, err
	}
	key, err = keyutil.MarshalPrivateKeyToPEM(private)
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: raw}), key, err
}
