package hook

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hookset/hookset/lib/internal/core/jsonscan"
)

// A snapshot holds, for each object of a watch, where its fields lie in the context's text.
type snapshot struct {
	watch Watch
	*projection
	text string

	// isRounded is set if the operator has rounded the large integers.
	isRounded bool

	present bool
	rows    []row
	events  []event // stand-ins that came after the last whole list
	spare   []span  // rows are cut from blocks, so a long list is never copied to grow

	// guardTexts has what comes before each slot's value in a guard, and selectorGuard what follows the last.
	guardTexts    []string
	selectorGuard []byte

	// isRead is set once the hook has looked at the snapshot, other than through the Output of a Reconcile's call.
	isRead atomic.Bool

	// mutex guards what is filled in at its first use, since the calls of a Reconcile run at the same time.
	mutex        sync.Mutex
	decodable    []reflect.Type            // the structs whose fields are known to be watched
	byName       map[string]map[string]row // by namespace first
	byController map[string][]row
}

// A row has one span for each slot of the projection. An absent field has an empty span.
type row []span

type span struct{ start, end uint32 }

type event struct {
	row     row
	deleted bool
}

func (n *snapshot) readList(s *jsonscan.Scanner) {
	if !expect(s, '[', fmt.Sprintf("the objects of binding %q must be an array", n.watch.Name)) {
		return
	}
	n.present = true
	n.rows = n.rows[:0]
	n.events = nil
	s.Array(func() {
		if len(n.rows) == cap(n.rows) {
			n.rows = slices.Grow(n.rows, len(n.rows)) // append alone grows a long list by a quarter
		}
		if r := n.readItem(s); r != nil {
			n.rows = append(n.rows, r)
		}
	})
}

// readItem prefers the full object where there is one: another hook's filter may have another shape.
// It returns nil for an object that the filter does not select.
func (n *snapshot) readItem(s *jsonscan.Scanner) row {
	r, sawObject, isUnselected := n.newRow(), false, false
	first := s.Peek()
	start := s.Offset()
	if first != '{' {
		s.Skip()
	} else {
		s.Object(func(key string) {
			if s.Peek() != '{' || (key != "object" && (key != "filterResult" || sawObject)) {
				isUnselected = (s.Skip() == "null" && key == "filterResult") || isUnselected
				return
			}
			sawObject = key == "object"
			clear(r)
			r.read(s, &n.root)
		})
	}
	if s.Err() != nil {
		return r
	}
	if isUnselected && n.watch.selectsInFilter() {
		return nil
	}
	item := Object{n, r}
	name, namespace := item.raw(nameSlot), item.raw(namespaceSlot)
	if len(name) <= len(`""`) || name[0] != '"' || (namespace != "" && namespace[0] != '"') {
		s.Fail(fmt.Errorf("wrong shape at byte %d: an item of binding %q needs a filterResult or object "+
			"whose metadata.name, and any namespace, are strings", start, n.watch.Name))
	}
	return r
}

func (n *snapshot) newRow() row {
	const rowsPerBlock = 64
	width := len(n.fields)
	if len(n.spare) < width {
		n.spare = make([]span, width*rowsPerBlock)
	}
	r := n.spare[:width:width]
	n.spare = n.spare[width:]
	return r
}

func (r row) read(s *jsonscan.Scanner, at *branch) {
	first := s.Peek()
	start := s.Offset()
	if first == '{' && len(at.children) > 0 {
		s.Object(func(key string) {
			if child := at.child(key); child != nil {
				r.read(s, child)
			} else {
				s.Skip()
			}
		})
	} else {
		s.Skip()
	}
	if at.slot >= 0 && first != 'n' { // a null is an absent field
		r[at.slot] = span{uint32(start), uint32(s.Offset())}
	}
}

// standIn uses a context's own objects when it has no snapshot of its binding.
func (n *snapshot) standIn(h header) error {
	deleted := strings.EqualFold(h.watchEvent, "Deleted")
	switch {
	case strings.EqualFold(h.contextType, "Synchronization") && h.objectsAt > 0:
		s := jsonscan.At(n.text, h.objectsAt)
		n.readList(s)
		return s.Err()
	case strings.EqualFold(h.contextType, "Event") && h.hasObject:
		s := jsonscan.At(n.text, h.start)
		n.present = true
		if r := n.readItem(s); r != nil {
			n.events = append(n.events, event{r, deleted})
		}
		return s.Err()
	case strings.EqualFold(h.contextType, "Event") && deleted:
		n.present = true
	}
	return nil
}

// mergeEvents plays the events over the list, so that none of several queued events is lost.
func (n *snapshot) mergeEvents() {
	if len(n.events) == 0 {
		return
	}
	index := make(map[Ref]int, len(n.rows))
	for i, r := range n.rows {
		index[Object{n, r}.Ref()] = i
	}
	for _, e := range n.events {
		ref := Object{n, e.row}.Ref()
		i, known := index[ref]
		if !known {
			i = len(n.rows)
			index[ref] = i
			n.rows = append(n.rows, nil)
		}
		n.rows[i] = e.row
		if e.deleted {
			n.rows[i] = nil
		}
	}
	n.rows = slices.DeleteFunc(n.rows, func(r row) bool { return r == nil })
}
