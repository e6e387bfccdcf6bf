package jsontree

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A Step is one step of an RFC 6902 patch.
type Step struct {
	Pointer string
	// Keys are the object keys on the way. Lists add none.
	Keys []string
	// Value is JSON. Empty means a removal.
	Value string
}

// JSON writes the step as a patch has it.
func (s Step) JSON() []byte {
	if s.Value == "" {
		return append(gjson.AppendJSONString([]byte(`{"op":"remove","path":`), s.Pointer), '}')
	}
	return append(gjson.AppendJSONString([]byte(`{"op":"add","path":`), s.Pointer), `,"value":`+s.Value+`}`...)
}

// Patch returns the steps from the value that was parsed to the present one. No step holds a value that has stayed.
func (n *Node) Patch() []Step { return n.appendSteps(nil, Step{}) }

func (n *Node) appendSteps(steps []Step, at Step) []Step {
	switch {
	case !n.opened:
		return steps
	case n.IsList():
		return n.appendListSteps(steps, at)
	}
	added := maps.Clone(n.members)
	for _, given := range n.given {
		delete(added, given.key)
		switch current := n.members[given.key]; {
		case current == given.node && current.opened:
			steps = current.appendSteps(steps, at.member(given.key))
		case current == given.node:
		case current == nil:
			steps = append(steps, at.member(given.key))
		case current.Text() != given.node.readGiven():
			steps = append(steps, at.member(given.key).adding(current))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(added)) {
		steps = append(steps, at.member(key).adding(added[key]))
	}
	return steps
}

func (n *Node) readGiven() string {
	n.read = true
	return string(n.appendGiven(nil))
}

// appendListSteps counts on the given elements that are left being the first ones, in their order.
func (n *Node) appendListSteps(steps []Step, at Step) []Step {
	index := 0
	for _, given := range n.given {
		place := at.element(strconv.Itoa(index))
		if index < len(n.elements) && n.elements[index] == given.node {
			steps = given.node.appendSteps(steps, place)
			index++
		} else {
			steps = append(steps, place)
		}
	}
	for _, added := range n.elements[index:] {
		steps = append(steps, at.element("-").adding(added))
	}
	return steps
}

func (s Step) member(key string) Step {
	escaped := strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
	return Step{Pointer: s.Pointer + "/" + escaped, Keys: append(slices.Clip(s.Keys), key)}
}

func (s Step) element(index string) Step { return Step{Pointer: s.Pointer + "/" + index, Keys: s.Keys} }

func (s Step) adding(value *Node) Step {
	s.Value = value.Text()
	return s
}
