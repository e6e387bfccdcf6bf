package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"testing"
)

var policySettings = []string{
	"HOOKSET_CSR_IP_RANGES=10.0.0.0/8, fd00::/16, 127.0.0.0/8, 0.0.0.0/32", "HOOKSET_CSR_EXCLUDED_IPS=10.255.0.0/16,fd00:ffff::1",
	"HOOKSET_CSR_DNS_NAMES={name},{name}.Invalid,{short}.short.invalid,ec2-{IP}.example.com", "HOOKSET_NODE_SELECTOR=!elsewhere",
}

// A kubelet is a Node with a request that breaks no rule, until a flaw is applied to it.
type kubelet struct {
	id, name string
	number   int

	addresses, othersAddresses []string
	nodeMetadata, metadata     map[string]any
	hasNoNode                  bool

	template           x509.CertificateRequest
	signer, user       string
	groups, usages     []string
	conditions         []map[string]string
	editDER, editBlock func([]byte) []byte
}

func newKubelet(number int) *kubelet {
	asItIs := func(text []byte) []byte { return text }
	k := &kubelet{
		id: fmt.Sprint("request-", number), number: number, signer: signer, nodeMetadata: map[string]any{}, metadata: map[string]any{},
		groups: []string{"system:authenticated", nodeGroup}, usages: []string{"server auth", "digital signature"}, editDER: asItIs, editBlock: asItIs,
	}
	k.template.Subject.Organization = []string{nodeGroup}
	k.rename(fmt.Sprint("node-", number))
	k.claimIP(k.ip("10.1"))
	return k
}

// ip returns one that is the kubelet's alone.
func (k *kubelet) ip(prefix string) string {
	return fmt.Sprintf("%s.%d.%d", prefix, k.number/256, k.number%256)
}

func (k *kubelet) rename(name string) {
	k.name = name
	k.user = nodeUserPrefix + name
	k.template.Subject.CommonName = k.user
	k.template.DNSNames = nil
	k.claimName(name)
}

func (k *kubelet) claimName(name string) {
	k.template.DNSNames = append(k.template.DNSNames, name)
	k.addresses = append(k.addresses, name)
}

func (k *kubelet) claimIP(ip string) {
	k.template.IPAddresses = append(k.template.IPAddresses, net.ParseIP(ip))
	k.addresses = append(k.addresses, ip)
}

func (k *kubelet) extend(id int, value any) {
	der, _ := asn1.Marshal(value)
	extension := pkix.Extension{Id: asn1.ObjectIdentifier{2, 5, 29, id}, Value: der}
	k.template.ExtraExtensions = append(slices.DeleteFunc(k.template.ExtraExtensions, func(e pkix.Extension) bool { return e.Id.Equal(extension.Id) }), extension)
}

// objects returns the request and the Nodes, each as JSON.
func (k *kubelet) objects(t testing.TB) (all []json.RawMessage) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, &k.template, key)
	if err != nil {
		t.Fatal(err)
	}
	add := func(apiVersion, kind, name string, metadata, rest map[string]any) {
		metadata["name"] = name
		rest["apiVersion"], rest["kind"], rest["metadata"] = apiVersion, kind, metadata
		object, _ := json.Marshal(rest)
		all = append(all, object)
	}
	status := func(addresses []string) map[string]any {
		var entries []map[string]string
		for _, address := range addresses {
			entries = append(entries, map[string]string{"type": "InternalIP", "address": address})
		}
		return map[string]any{"status": map[string]any{"addresses": entries}}
	}
	block := k.editBlock(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: k.editDER(der)}))
	add(requests.APIVersion, requests.Kind, k.id, k.metadata, map[string]any{
		"spec":   map[string]any{"signerName": k.signer, "username": k.user, "groups": k.groups, "usages": k.usages, "request": block},
		"status": map[string]any{"conditions": k.conditions},
	})
	if !k.hasNoNode {
		add("v1", "Node", k.name, k.nodeMetadata, status(k.addresses))
	}
	if len(k.othersAddresses) > 0 {
		add("v1", "Node", fmt.Sprint("other-", k.number), map[string]any{"labels": map[string]string{"elsewhere": ""}}, status(k.othersAddresses))
	}
	return all
}

// A variant changes a kubelet. One with a reason breaks a rule, and "decided" is not even counted.
type variant struct {
	name, reason string
	apply        func(*kubelet)
	// isUnique is set if no two kubelets of a cluster can have it, or if it takes the place of earlier ones.
	isUnique bool
}

const decided = "decided"

func reserved(name string) variant {
	return variant{"a Node named " + name, reservedName, func(k *kubelet) { k.rename(name) }, true}
}

func named(name string) variant {
	return variant{"a Node named " + name, "", func(k *kubelet) { k.rename(name) }, true}
}

func dashed(ip string) string { return strings.NewReplacer(".", "-", ":", "-").Replace(ip) }

// lookalikes have digits in their names, and are no addresses.
var lookalikes = []variant{named("10-0-0-1"), named("ip-10-0-0-1.ec2.internal"), named("10.0.0.1.example.com"), named("worker.1"), named("cafe"), named("0xg"), named("1e3")}

func withCondition(conditionType, reason string) variant {
	return variant{name: "the condition " + conditionType, reason: reason, apply: func(k *kubelet) {
		k.conditions = append(k.conditions, map[string]string{"type": conditionType, "status": "True"})
	}}
}

var harmless = []variant{
	{name: "as it is", apply: func(*kubelet) {}},
	{name: "IPs only", apply: func(k *kubelet) { k.template.DNSNames = nil }},
	{name: "a name that does not resolve, in another case", apply: func(k *kubelet) {
		k.template.DNSNames = append(k.template.DNSNames, k.name+".INVALID")
		k.addresses = append(k.addresses, k.name+".Invalid")
	}},
	{name: "an IPv6 address in another spelling", apply: func(k *kubelet) { k.claimIP(fmt.Sprintf("FD00:0:0::%04X", k.number)) }},
	{name: "an address twice, and one that is not asked for", apply: func(k *kubelet) { k.addresses = append(k.addresses, k.ip("10.1"), "192.0.2.1") }},
	{name: "a name after its IP", apply: func(k *kubelet) { k.claimName("ec2-" + dashed(k.ip("10.1")) + ".example.com") }},
	{name: "a name after its IPv6 address", apply: func(k *kubelet) {
		k.claimIP(fmt.Sprintf("FD00:1:0::%04X", k.number+1))
		k.claimName(fmt.Sprintf("ec2-fd00-1--%x.example.com", k.number+1))
	}},
	{name: "a name after the first label of the Node's", apply: func(k *kubelet) {
		k.rename(fmt.Sprint("node-", k.number, ".ec2.internal"))
		k.claimName(fmt.Sprint("node-", k.number, ".short.invalid"))
	}},
	{name: "key encipherment", apply: func(k *kubelet) { k.usages = append(k.usages, "key encipherment") }},
	{name: "CRLF", apply: func(k *kubelet) { k.editBlock = replacing("\n", "\r\n") }},
	{name: "no CA, said aloud", apply: func(k *kubelet) { k.extend(19, struct{}{}) }},
	withCondition("Noted", ""),
}

var flaws = []variant{
	{name: "another signer", reason: decided, apply: func(k *kubelet) { k.signer = "kubernetes.io/kube-apiserver-client" }},
	withCondition("Denied", decided), withCondition("Failed", decided), withCondition("Approved", decided),

	{name: "a user who is no Node", reason: badRequester, apply: func(k *kubelet) { k.user = k.name }},
	{name: "a user without a name", reason: badRequester, apply: func(k *kubelet) { k.user = nodeUserPrefix }},
	{name: "outside the group", reason: badRequester, apply: func(k *kubelet) { k.groups = []string{"system:bootstrappers"} }},

	{name: "no PEM", reason: badRequest, apply: func(k *kubelet) { k.editBlock = func([]byte) []byte { return []byte("text") } }},
	{name: "two blocks", reason: badRequest, apply: func(k *kubelet) { k.editBlock = func(b []byte) []byte { return slices.Concat(b, b) } }},
	{name: "text before the block", reason: badRequest, apply: func(k *kubelet) { k.editBlock = replacing("-----BEGIN", "text\n-----BEGIN") }},
	{name: "text after the block", reason: badRequest, apply: func(k *kubelet) { k.editBlock = func(b []byte) []byte { return append(b, "text"...) } }},
	{name: "another type of block", reason: badRequest, apply: func(k *kubelet) { k.editBlock = replacing(" REQUEST", "") }},
	{name: "a wrong signature", reason: badRequest, apply: func(k *kubelet) {
		k.editDER = func(der []byte) []byte { return append(der[:len(der)-1], der[len(der)-1]^1) }
	}},
	{name: "another CN", reason: badRequest, apply: func(k *kubelet) { k.template.Subject.CommonName = nodeUserPrefix + "victim" }},
	{name: "a second CN", reason: badRequest, apply: func(k *kubelet) {
		commonName := asn1.ObjectIdentifier{2, 5, 4, 3}
		k.template.Subject.ExtraNames = []pkix.AttributeTypeAndValue{{Type: commonName, Value: "admin"}, {Type: commonName, Value: k.user}}
	}},
	{name: "a second O", reason: badRequest, apply: func(k *kubelet) { k.template.Subject.Organization = []string{nodeGroup, "system:masters"} }},
	{name: "no O", reason: badRequest, apply: func(k *kubelet) { k.template.Subject.Organization = nil }},

	{name: "client auth", reason: badUsages, apply: func(k *kubelet) { k.usages = append(k.usages, "client auth") }},
	{name: "no server auth", reason: badUsages, apply: func(k *kubelet) { k.usages = []string{"digital signature", "key encipherment"} }},
	{name: "no digital signature", reason: badUsages, apply: func(k *kubelet) { k.usages = []string{"server auth", "server auth"} }},

	{name: "no names at all", reason: badExtensions, isUnique: true, apply: func(k *kubelet) { k.template.DNSNames, k.template.IPAddresses = nil, nil }},
	{name: "an e-mail address", reason: badExtensions, apply: func(k *kubelet) { k.template.EmailAddresses = []string{"a@example.com"} }},
	{name: "a URI", reason: badExtensions, apply: func(k *kubelet) { k.template.URIs = []*url.URL{{Scheme: "spiffe", Host: "example.com"}} }},
	{name: "a name that Go passes over", reason: badExtensions, apply: func(k *kubelet) {
		k.extend(17, []asn1.RawValue{{Class: asn1.ClassContextSpecific, Tag: 2, Bytes: []byte(k.name)}, {Class: asn1.ClassContextSpecific, Tag: 8, Bytes: []byte{42}}})
	}},
	{name: "a CA", reason: badExtensions, apply: func(k *kubelet) { k.extend(19, struct{ IsCA bool }{true}) }},
	{name: "signing certificates", reason: badExtensions, apply: func(k *kubelet) { k.extend(15, asn1.BitString{Bytes: []byte{4}, BitLength: 6}) }},

	{name: "no Node", reason: noNode, apply: func(k *kubelet) { k.hasNoNode = true }},
	{name: "a Node that is being deleted", reason: noNode, apply: func(k *kubelet) {
		k.nodeMetadata["finalizers"], k.nodeMetadata["deletionTimestamp"] = []string{"a/b"}, "2026-01-01T00:00:00Z"
	}},
	{name: "a Node that is not selected", reason: notSelected, apply: func(k *kubelet) { k.nodeMetadata["labels"] = map[string]string{"elsewhere": ""} }},

	{name: "an IP that the Node lacks", reason: foreignAddress, apply: func(k *kubelet) {
		k.template.IPAddresses = append(k.template.IPAddresses, net.ParseIP(k.ip("10.2")))
	}},
	{name: "another Node's IP, in another spelling", reason: foreignAddress, apply: func(k *kubelet) {
		k.othersAddresses = append(k.othersAddresses, "::FFFF:"+k.ip("10.1"))
	}},
	{name: "another Node's name, in another spelling", reason: foreignAddress, apply: func(k *kubelet) {
		k.claimName(k.name)
		k.othersAddresses = append(k.othersAddresses, strings.ToUpper(k.name)+".")
	}},

	{name: "an IP outside the ranges", reason: notAllowed, apply: func(k *kubelet) { k.claimIP(k.ip("192.168")) }},
	{name: "an excluded range", reason: notAllowed, apply: func(k *kubelet) { k.claimIP(k.ip("10.255")) }},
	{name: "an excluded IP", reason: notAllowed, apply: func(k *kubelet) { k.claimIP("fd00:ffff::1") }},
	{name: "a name after an IP that is not in the request", reason: notAllowed, apply: func(k *kubelet) {
		k.addresses = append(k.addresses, k.ip("10.3"))
		k.claimName("ec2-" + dashed(k.ip("10.3")) + ".example.com")
	}},
	{name: "a name after an IP that is not allowed", reason: notAllowed, apply: func(k *kubelet) {
		k.claimIP(k.ip("192.168"))
		k.claimName("ec2-" + dashed(k.ip("192.168")) + ".example.com")
	}},
	{name: "a name after another Node's first label", reason: notAllowed, apply: func(k *kubelet) { k.claimName(fmt.Sprint("other-", k.number, ".short.invalid")) }},
	{name: "a name that only starts with the Node's", reason: notAllowed, apply: func(k *kubelet) { k.claimName(k.name + ".bank.example.com") }},

	{name: "a wildcard", reason: reservedName, apply: func(k *kubelet) { k.claimName("*." + k.name) }},
	{name: "a final dot", reason: reservedName, apply: func(k *kubelet) { k.claimName(k.name + ".") }},
	{name: "loopback", reason: reservedName, apply: func(k *kubelet) { k.claimIP(k.ip("127.1")) }},
	{name: "the wildcard IP", reason: reservedName, apply: func(k *kubelet) { k.claimIP("0.0.0.0") }},
	reserved("localhost"), reserved("kubernetes"), reserved("kubernetes.default"),
	reserved("webhook.system.svc"), reserved("a.b.svc.cluster.local"), reserved("192.0.2.7"),
	reserved("10.0.0.01"), reserved("012.0.0.1"), reserved("10.0.0.08"), reserved("10.0.1"), reserved("10.1"), reserved("167772161"), reserved("01200000001"),
	reserved("0xa000001"), reserved("0xa.0.0x0.1"), reserved("0x"), reserved("fd00--1.ipv6-literal.net"),
	{name: "an IP in upper-case hex", reason: reservedName, apply: func(k *kubelet) { k.claimName("0XA000001") }},
}

func replacing(old, replacement string) func([]byte) []byte {
	return func(text []byte) []byte { return bytes.ReplaceAll(text, []byte(old), []byte(replacement)) }
}
