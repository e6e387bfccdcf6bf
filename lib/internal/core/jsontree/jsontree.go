// Package jsontree edits valid JSON without decoding it, so that what is not edited keeps its text,
// large integers included. A tree also knows its edits as a patch, and which of its parts were looked at.
package jsontree

import (
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/hookset/hookset/lib/internal/core/jsonscan"
)

// A Node is one JSON value. A nil Node is an absent one.
type Node struct {
	raw string

	// The children are split off at their first use. given stays as raw has them.
	opened   bool
	given    []child
	members  map[string]*Node
	elements []*Node

	// reached is set if the node's presence has mattered, and read if its whole content has.
	reached, read bool
}

type child struct {
	key  string // empty in a list
	node *Node
}

// Parse takes one valid JSON value, with no white space before it.
func Parse(raw string) *Node { return &Node{raw: raw} }

// IsNull is also true of an absent value.
func (n *Node) IsNull() bool { return n == nil || n.raw == "null" }

// IsObject reports whether Member, Put and Delete apply.
func (n *Node) IsObject() bool { return n != nil && n.raw[0] == '{' }

// IsList reports whether Elements, Append and DeleteElements apply.
func (n *Node) IsList() bool { return n != nil && n.raw[0] == '[' }

func (n *Node) open() {
	if n.opened {
		return
	}
	n.opened = true
	s := jsonscan.At(n.raw, 0)
	if n.IsList() {
		s.Array(func() {
			n.given = append(n.given, child{node: Parse(s.Skip())})
			n.elements = append(n.elements, n.given[len(n.given)-1].node)
		})
		return
	}
	n.members = map[string]*Node{}
	s.Object(func(key string) {
		n.members[key] = Parse(s.Skip())
		n.given = append(n.given, child{key, n.members[key]})
	})
}

// Member follows keys through objects. It returns nil if one is missing.
func (n *Node) Member(keys ...string) *Node {
	for _, key := range keys {
		if !n.IsObject() {
			return nil
		}
		n.open()
		if n = n.members[key]; n != nil {
			n.reached = true
		}
	}
	return n
}

// Put gives an object a member.
func (n *Node) Put(key string, value *Node) {
	n.Member(key) // the patch depends on whether there was one
	n.members[key] = value
}

// Delete takes a member out of an object. It does nothing to any other value.
func (n *Node) Delete(key string) {
	if n.Member(key) != nil {
		delete(n.members, key)
	}
}

// Elements returns none for anything but a list.
func (n *Node) Elements() []*Node {
	if !n.IsList() {
		return nil
	}
	n.open()
	return n.elements
}

// Append adds an element to a list.
func (n *Node) Append(value *Node) { n.elements = append(n.Elements(), value) }

// DeleteElements does nothing to anything but a list.
func (n *Node) DeleteElements(unwanted func(*Node) bool) {
	if n.IsList() {
		n.elements = slices.DeleteFunc(n.Elements(), unwanted)
	}
}

// Text returns the value as it is now, as compact JSON. An absent one is null.
func (n *Node) Text() string {
	if n == nil {
		return "null"
	}
	n.read = true
	return string(n.appendCurrent(nil))
}

func (n *Node) appendCurrent(dst []byte) []byte {
	if !n.opened {
		return n.appendGiven(dst)
	}
	var current []child
	for _, element := range n.elements {
		current = append(current, child{node: element})
	}
	for _, key := range slices.Sorted(maps.Keys(n.members)) {
		current = append(current, child{key, n.members[key]})
	}
	return n.appendChildren(dst, current, (*Node).appendCurrent)
}

func (n *Node) appendGiven(dst []byte) []byte {
	start := len(dst)
	dst = append(dst, n.raw...)
	return dst[:start+len(pretty.UglyInPlace(dst[start:]))]
}

func (n *Node) appendChildren(dst []byte, children []child, appendNode func(*Node, []byte) []byte) []byte {
	dst = append(dst, n.raw[0])
	for i, c := range children {
		if i > 0 {
			dst = append(dst, ',')
		}
		if n.IsObject() {
			dst = append(gjson.AppendJSONString(dst, c.key), ':')
		}
		dst = appendNode(c.node, dst)
	}
	return append(dst, n.raw[len(n.raw)-1])
}

// Keep counts a field of the value that was parsed as read. Of a list, it counts only the given keys of
// each element, if there are any.
func (n *Node) Keep(keys, each []string) {
	switch {
	case len(keys) > 0 && n.IsObject():
		n.open()
		for _, c := range n.given {
			if c.key == keys[0] {
				c.node.reached = true
				c.node.Keep(keys[1:], each)
			}
		}
	case len(keys) > 0:
	case len(each) > 0 && n.IsList():
		n.open()
		for _, c := range n.given {
			for _, key := range each {
				c.node.Keep([]string{key}, nil)
			}
		}
	default:
		n.read = true
	}
}

// Used returns as little of the value that was parsed as gives the same reads and the same Patch.
func (n *Node) Used() string { return string(n.appendUsed(nil)) }

func (n *Node) appendUsed(dst []byte) []byte {
	switch {
	case n.read:
		return n.appendGiven(dst)
	case n.IsList():
		return n.appendChildren(dst, n.given, (*Node).appendUsed)
	case n.IsObject():
		reached := slices.DeleteFunc(slices.Clone(n.given), func(c child) bool { return !c.node.reached })
		return n.appendChildren(dst, reached, (*Node).appendUsed)
	}
	return append(dst, "null"...)
}
