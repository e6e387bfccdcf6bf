package fleet

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"
	"net"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"
)

// ServingRequest is a kubelet's CertificateSigningRequest for its Node's name and one IP.
// It is made by the function of client-go that a kubelet calls.
func ServingRequest(name, node, ip string) *unstructured.Unstructured {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		panic(err)
	}
	user := "system:node:" + node
	encoded, err := cert.MakeCSR(key, &pkix.Name{CommonName: user, Organization: []string{"system:nodes"}}, []string{node}, []net.IP{net.ParseIP(ip)})
	if err != nil {
		panic(err)
	}
	return parse(fmt.Sprintf(`{"apiVersion":"certificates.k8s.io/v1","kind":"CertificateSigningRequest","metadata":{"name":%q},
		"spec":{"signerName":"kubernetes.io/kubelet-serving","username":%q,"groups":["system:nodes","system:authenticated"],
		"usages":["digital signature","server auth"],"request":%q}}`, name, user, base64.StdEncoding.EncodeToString(encoded)))
}
