package jq

import (
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// A fieldTree names parts of an object. Decoding only those takes a fraction of the time.
type fieldTree struct {
	isWhole bool
	members map[string]*fieldTree
}

func (t *fieldTree) member(key string) *fieldTree {
	if t.members == nil {
		t.members = map[string]*fieldTree{}
	}
	if t.members[key] == nil {
		t.members[key] = &fieldTree{}
	}
	return t.members[key]
}

// follow notes all that a query can read or change, and reports whether an output can be the object itself, changed or not.
// It looks only at expressions whose input is that object, since any other input comes from a field that has been noted whole.
// At a form that it does not know, it notes the whole object.
func (t *fieldTree) follow(q *gojq.Query) (givesObject bool) {
	switch {
	case q == nil:
		return false
	case len(q.FuncDefs) > 0 || q.Func != "":
		t.isWhole = true
		return false
	case q.Term != nil:
		return t.followTerm(q.Term)
	}
	switch q.Op {
	case gojq.OpPipe:
		return t.follow(q.Left) && t.follow(q.Right)
	case gojq.OpComma, gojq.OpAlt:
		return t.followAll(q.Left, q.Right)
	case gojq.OpModify:
		t.use(q.Left)
		return true
	case gojq.OpAssign, gojq.OpUpdateAdd, gojq.OpUpdateSub, gojq.OpUpdateMul, gojq.OpUpdateDiv, gojq.OpUpdateMod, gojq.OpUpdateAlt:
		t.use(q.Left, q.Right)
		return true
	}
	t.use(q.Left, q.Right)
	return false
}

func (t *fieldTree) followAll(queries ...*gojq.Query) (givesObject bool) {
	for _, q := range queries {
		givesObject = t.follow(q) || givesObject
	}
	return givesObject
}

// use is for queries whose outputs are looked into, stored or replaced.
func (t *fieldTree) use(queries ...*gojq.Query) {
	if t.followAll(queries...) {
		t.isWhole = true
	}
}

func (t *fieldTree) followTerm(term *gojq.Term) (givesObject bool) {
	suffixes := term.SuffixList
	if term.Type == gojq.TermTypeIndex {
		suffixes = slices.Concat([]*gojq.Suffix{{Index: term.Index}}, suffixes)
		field := t
		for _, suffix := range suffixes {
			key, isConstant := keyOf(suffix.Index)
			if !isConstant {
				break
			}
			field = field.member(key)
		}
		field.isWhole = true
	} else {
		givesObject = t.followHead(term)
	}
	for _, suffix := range suffixes {
		if givesObject && !suffix.Optional {
			t.isWhole = true
		}
		if index := suffix.Index; index != nil {
			t.use(index.Start, index.End)
			t.useText(index.Str)
		}
		if bind := suffix.Bind; bind != nil {
			t.usePatterns(bind.Patterns...)
			givesObject = t.follow(bind.Body)
		}
	}
	return givesObject
}

func keyOf(index *gojq.Index) (_ string, isConstant bool) {
	switch {
	case index == nil:
		return "", false
	case index.Str != nil:
		return index.Str.Str, index.Str.Queries == nil
	}
	return index.Name, index.Name != ""
}

// followHead is follow for a term without its suffixes.
func (t *fieldTree) followHead(term *gojq.Term) (givesObject bool) {
	switch term.Type {
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber:
	case gojq.TermTypeIdentity:
		return true
	case gojq.TermTypeQuery:
		return t.follow(term.Query)
	case gojq.TermTypeTry:
		return t.follow(term.Try.Body)
	case gojq.TermTypeIf:
		t.use(term.If.Cond)
		branches := []*gojq.Query{term.If.Then, term.If.Else}
		for _, elif := range term.If.Elif {
			t.use(elif.Cond)
			branches = append(branches, elif.Then)
		}
		return t.followAll(branches...) || term.If.Else == nil
	case gojq.TermTypeFunc:
		return t.followCall(term.Func)
	case gojq.TermTypeString:
		t.useText(term.Str)
	case gojq.TermTypeArray:
		t.use(term.Array.Query)
	case gojq.TermTypeObject:
		for _, entry := range term.Object.KeyVals {
			t.useEntry(entry)
		}
	case gojq.TermTypeReduce:
		t.usePatterns(term.Reduce.Pattern)
		t.use(term.Reduce.Query, term.Reduce.Start)
	default:
		t.isWhole = true
	}
	return false
}

func (t *fieldTree) followCall(call *gojq.Func) (givesObject bool) {
	switch {
	case (call.Name == "del" || call.Name == "select") && len(call.Args) == 1:
		t.use(call.Args[0])
		return true
	case call.Name != "empty" && !strings.HasPrefix(call.Name, "$"):
		t.isWhole = true
	}
	return false
}

func (t *fieldTree) useEntry(entry *gojq.ObjectKeyVal) {
	t.use(entry.KeyQuery, entry.Val)
	t.useText(entry.KeyString)
	switch {
	case entry.Val != nil || strings.HasPrefix(entry.Key, "$"):
	case entry.Key != "": // {spec} stands for {spec: .spec}
		t.member(entry.Key).isWhole = true
	default:
		t.isWhole = true
	}
}

func (t *fieldTree) useText(text *gojq.String) {
	if text != nil {
		t.use(text.Queries...)
	}
}

// usePatterns knows only plain variables.
func (t *fieldTree) usePatterns(patterns ...*gojq.Pattern) {
	if slices.ContainsFunc(patterns, func(p *gojq.Pattern) bool { return p.Name == "" }) {
		t.isWhole = true
	}
}
