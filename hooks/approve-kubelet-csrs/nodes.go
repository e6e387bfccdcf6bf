package main

import (
	"iter"
	"net/netip"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/hook"
)

var addresses = hook.Field("status", "addresses")

// An address is a name in lower case or else an IP, so that all spellings of one are equal.
type address struct {
	name string
	ip   netip.Addr
}

func parseAddress(text string) address {
	// Trying to parse a name would allocate an error.
	if strings.Contains(text, ":") || (text != "" && text[0] <= '9') {
		if ip, err := netip.ParseAddr(text); err == nil {
			return address{ip: ip.WithZone("").Unmap()}
		}
	}
	return address{name: strings.TrimSuffix(strings.ToLower(text), ".")}
}

func (a address) String() string {
	if a.ip.IsValid() {
		return a.ip.String()
	}
	return a.name
}

func (c claim) addresses() (all []address) {
	for _, name := range c.names {
		all = append(all, address{name: name})
	}
	for _, ip := range c.ips {
		all = append(all, address{ip: ip})
	}
	return all
}

// A fleet is what the Nodes say about some claims.
type fleet struct {
	// byName has an entry for each Node that a claim is from, which is nil if that Node does not exist.
	byName map[string]*hook.Object
	// holders are, for each address of a claim, up to two of the Nodes that have it.
	holders map[address][]string
}

func survey(nodes iter.Seq[hook.Object], claims []claim) fleet {
	f := fleet{byName: map[string]*hook.Object{}, holders: map[address][]string{}}
	if len(claims) == 0 {
		return f
	}
	for _, c := range claims {
		f.byName[c.node] = nil
		for _, claimed := range c.addresses() {
			f.holders[claimed] = nil
		}
	}
	for node := range nodes {
		name := node.Name()
		if _, isRequester := f.byName[name]; isRequester {
			f.byName[name] = new(node)
		}
		for entry := range node.List(addresses) {
			held := parseAddress(entry.Get("address").Str)
			if holders, isClaimed := f.holders[held]; isClaimed && len(holders) < 2 && !slices.Contains(holders, name) {
				f.holders[held] = append(holders, name)
			}
		}
	}
	return f
}

func (a approver) checkNode(c claim, f fleet) *refusal {
	switch node := f.byName[c.node]; {
	case node == nil || node.Deleting():
		return &refusal{noNode, "the Node " + c.node + " does not exist, or is being deleted"}
	case !a.selected.Matches(*node):
		return &refusal{notSelected, "the Node " + c.node + " does not match HOOKSET_NODE_SELECTOR"}
	}
	for _, claimed := range c.addresses() {
		holders := f.holders[claimed]
		if other := slices.IndexFunc(holders, func(name string) bool { return name != c.node }); other >= 0 {
			return &refusal{foreignAddress, claimed.String() + " is an address of the Node " + holders[other]}
		}
		if len(holders) == 0 {
			return &refusal{foreignAddress, claimed.String() + " is not among the Node's status.addresses"}
		}
	}
	return nil
}
