package install

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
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
