package main

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/names"
)

const namePlaceholder, shortPlaceholder, ipPlaceholder = "{name}", "{short}", "{ip}"

var (
	rangesSetting = hook.Setting{
		Name: "HOOKSET_CSR_IP_RANGES",
		Help: "comma-separated CIDRs in which every IP of a request must lie; if empty, the hook is off",
	}
	excludedSetting = hook.Setting{
		Name: "HOOKSET_CSR_EXCLUDED_IPS",
		Help: "comma-separated IPs or CIDRs that no request may name, such as the API server's virtual IPs",
	}
	patternsSetting = hook.Setting{
		Name:    "HOOKSET_CSR_DNS_NAMES",
		Default: namePlaceholder,
		Help:    "comma-separated names that a request may have; {name} stands for the Node's name, {short} for its first label, and {ip} for an IP of the request, with dashes",
	}
)

// A policy is what the cluster's administrator allows. A kubelet writes its Node's addresses itself, so only this limits it.
type policy struct {
	ranges, excluded []netip.Prefix
	patterns         []string
}

func (p policy) checkNames(c claim) *refusal {
	allowed := p.namesFor(c)
	for _, name := range c.names {
		if isReserved(name) {
			return &refusal{reservedName, fmt.Sprintf("%.100q is not a host name that a Node may have", name)}
		}
		if !allowed[name] {
			return &refusal{notAllowed, name + " matches nothing in " + patternsSetting.Name}
		}
	}
	for _, ip := range c.ips {
		holdsIP := func(prefix netip.Prefix) bool { return prefix.Contains(ip) }
		switch {
		case ip.IsLoopback() || ip.IsUnspecified():
			return &refusal{reservedName, ip.String() + " is not an address that a Node may have"}
		case !slices.ContainsFunc(p.ranges, holdsIP):
			return &refusal{notAllowed, ip.String() + " is outside " + rangesSetting.Name}
		case slices.ContainsFunc(p.excluded, holdsIP):
			return &refusal{notAllowed, ip.String() + " is in " + excludedSetting.Name}
		}
	}
	return nil
}

// namesFor takes every IP of the claim, since one that is not allowed is refused by itself.
func (p policy) namesFor(c claim) map[string]bool {
	allowed := map[string]bool{}
	for _, pattern := range p.patterns {
		if !strings.Contains(pattern, ipPlaceholder) {
			allowed[expand(pattern, c.node, "")] = true
			continue
		}
		for _, ip := range c.ips {
			allowed[expand(pattern, c.node, ip.String())] = true
		}
	}
	return allowed
}

func expand(pattern, node, ip string) string {
	short, _, _ := strings.Cut(node, ".")
	dashed := strings.ReplaceAll(strings.ReplaceAll(ip, ".", "-"), ":", "-")
	name := strings.ReplaceAll(pattern, ipPlaceholder, dashed)
	name = strings.ReplaceAll(name, shortPlaceholder, short)
	return strings.ReplaceAll(name, namePlaceholder, node)
}

// isReserved includes all that is no plain host name: a wildcard, a final dot, and an IP, which would get past the ranges.
func isReserved(name string) bool {
	_, syntaxErr := names.Subdomain(name)
	labels := strings.Split(name, ".")
	last := labels[len(labels)-1]
	return syntaxErr != nil || spellsAddress(labels) || last == "localhost" ||
		name == "kubernetes" || name == "kubernetes.default" || slices.Contains(labels, "svc")
}

// spellsAddress knows what resolvers take for an IP. For inet_aton and URLs, that is up to four numbers in
// decimal, octal or hex, as in 10.0.0.01, 10.1 and 0xa000001. For Windows it is also any name under ipv6-literal.net.
func spellsAddress(labels []string) bool {
	isWord := func(label string) bool {
		if digits, isHex := strings.CutPrefix(label, "0x"); isHex {
			return strings.Trim(digits, "0123456789abcdef") != ""
		}
		return strings.Trim(label, "0123456789") != ""
	}
	return !slices.ContainsFunc(labels, isWord) || slices.Equal(labels[max(0, len(labels)-2):], []string{"ipv6-literal", "net"})
}

func entries(list string) (all []string) {
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			all = append(all, entry)
		}
	}
	return all
}

func parseRanges(list string) (ranges []netip.Prefix, _ error) {
	for _, entry := range entries(list) {
		prefix, err := netip.ParsePrefix(entry)
		if ip, ipErr := netip.ParseAddr(entry); ipErr == nil && ip.Zone() == "" {
			prefix, err = ip.Unmap().Prefix(ip.Unmap().BitLen())
		}
		switch {
		case err != nil || prefix.Addr().Is4In6():
			return nil, fmt.Errorf("%q is not an IP or a CIDR such as 10.0.0.0/24; entries have commas between them", entry)
		case prefix != prefix.Masked():
			return nil, fmt.Errorf("%s may mean one IP or a whole range; write %s or %s", entry, prefix.Addr(), prefix.Masked())
		}
		ranges = append(ranges, prefix)
	}
	return ranges, nil
}

func parsePatterns(list string) ([]string, error) {
	patterns := entries(strings.ToLower(list))
	for _, pattern := range patterns {
		if isReserved(expand(pattern, "node", "192.0.2.1")) {
			return nil, fmt.Errorf("%q is not a name that a Node may have; want names such as {name}.example.com, with {name}, {short} or {ip}, and without wildcards", pattern)
		}
	}
	if len(patterns) == 0 {
		return nil, errors.New("want at least one name, such as {name}")
	}
	return patterns, nil
}
