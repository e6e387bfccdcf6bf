package main

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"net/netip"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/hook"
)

const nodeUserPrefix, nodeGroup = "system:node:", "system:nodes"

// A refusal names the rule that a request fails.
type refusal struct{ reason, cause string }

// These are the reasons of refusals, and the labels of their gauge.
const (
	badRequester   = "requester"
	badRequest     = "request"
	badUsages      = "usages"
	badExtensions  = "extensions"
	noNode         = "node"
	notSelected    = "not-selected"
	foreignAddress = "address"
	notAllowed     = "not-allowed"
	reservedName   = "reserved-name"
)

var reasons = []string{badRequester, badRequest, badUsages, badExtensions, noNode, notSelected, foreignAddress, notAllowed, reservedName}

// A claim is a well-formed request of a kubelet for some names and IPs. Its signature is not checked yet.
type claim struct {
	object  hook.Object
	request *x509.CertificateRequest
	node    string
	names   []string // in lower case
	ips     []netip.Addr
}

func readClaim(object hook.Object) (claim, *refusal) {
	requester := object.Get(username).Str
	node, isNode := strings.CutPrefix(requester, nodeUserPrefix)
	if !isNode || node == "" || !slices.Contains(texts(object, groups), nodeGroup) {
		return claim{}, &refusal{badRequester, "its requester is not a user system:node:NAME in the group " + nodeGroup}
	}
	request := parseRequest(object.Get(encoded).Str)
	if request == nil {
		return claim{}, &refusal{badRequest, "spec.request is not exactly one certificate request in PEM"}
	}
	if refused := cmp.Or(checkSubject(request, requester), checkUsages(texts(object, usages)), checkExtensions(request)); refused != nil {
		return claim{}, refused
	}
	c := claim{object: object, request: request, node: node}
	for _, name := range request.DNSNames {
		c.names = append(c.names, strings.ToLower(name))
	}
	for _, ip := range request.IPAddresses {
		address, _ := netip.AddrFromSlice(ip) // the parser has checked its length
		c.ips = append(c.ips, address.Unmap())
	}
	return c, nil
}

func texts(object hook.Object, list hook.Path) (all []string) {
	for _, element := range object.Get(list).Array() {
		all = append(all, element.Str)
	}
	return all
}

// parseRequest takes no text around the block, in which another reader could find another request.
func parseRequest(encoded string) *x509.CertificateRequest {
	text, err := base64.StdEncoding.DecodeString(encoded)
	text = bytes.TrimSpace(text)
	if err != nil || bytes.LastIndex(text, []byte("-----BEGIN")) != 0 {
		return nil
	}
	block, rest := pem.Decode(text)
	if block == nil || block.Type != "CERTIFICATE REQUEST" || len(block.Headers) > 0 || len(rest) > 0 {
		return nil
	}
	request, _ := x509.ParseCertificateRequest(block.Bytes)
	return request
}

func (c claim) checkSignature() *refusal {
	if c.request.CheckSignature() != nil {
		return &refusal{badRequest, "its signature is not valid"}
	}
	return nil
}

func checkSubject(request *x509.CertificateRequest, requester string) *refusal {
	commonNames, organizations := 0, 0 // the parser keeps only the last CN, and only text
	for _, attribute := range request.Subject.Names {
		switch attribute.Type.String() {
		case "2.5.4.3":
			commonNames++
		case "2.5.4.10":
			organizations++
		}
	}
	if commonNames != 1 || request.Subject.CommonName != requester {
		return &refusal{badRequest, "its CN is not its requester"}
	}
	if organizations != 1 || !slices.Equal(request.Subject.Organization, []string{nodeGroup}) {
		return &refusal{badRequest, "its O is not exactly " + nodeGroup}
	}
	return nil
}

func checkUsages(usages []string) *refusal {
	usages = slices.DeleteFunc(usages, func(usage string) bool { return usage == "key encipherment" })
	if !slices.Equal(slices.Compact(slices.Sorted(slices.Values(usages))), []string{"digital signature", "server auth"}) {
		return &refusal{badUsages, "its usages are not digital signature and server auth, with at most key encipherment"}
	}
	return nil
}

func checkExtensions(request *x509.CertificateRequest) *refusal {
	const alternativeNames, basicConstraints, keyUsage = "2.5.29.17", "2.5.29.19", "2.5.29.15"
	const certSignBit = 5
	asksForCA := &refusal{badExtensions, "it asks to be a CA"}
	known := len(request.DNSNames) + len(request.IPAddresses)
	if known == 0 {
		return &refusal{badExtensions, "it has no DNS name and no IP"}
	}
	for _, extension := range request.Extensions {
		switch extension.Id.String() {
		case alternativeNames:
			var all []asn1.RawValue // the parser passes over the types that it does not know
			if !unmarshals(extension.Value, &all) || len(all) != known {
				return &refusal{badExtensions, "it has an alternative name that is neither a DNS name nor an IP"}
			}
		case basicConstraints:
			var constraints struct {
				IsCA bool `asn1:"optional"`
			}
			if !unmarshals(extension.Value, &constraints) || constraints.IsCA {
				return asksForCA
			}
		case keyUsage:
			var bits asn1.BitString
			if !unmarshals(extension.Value, &bits) || bits.At(certSignBit) == 1 {
				return asksForCA
			}
		}
	}
	return nil
}

func unmarshals[T any](der []byte, value *T) bool {
	rest, err := asn1.Unmarshal(der, value)
	return err == nil && len(rest) == 0
}
