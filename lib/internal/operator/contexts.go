package operator

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"

	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"
)

// writeContexts writes the same JSON as the stock operator. A binding's filter leaves its result as text,
// so that the bulk of the file is only copied.
func writeContexts(file io.Writer, contexts bindingcontext.BindingContextList) error {
	w := &contextWriter{out: bufio.NewWriterSize(file, 64<<10)}
	w.list("[", "]\n", len(contexts), func(i int) {
		writeObject(w, contexts[i], func(value any) {
			if snapshots, areSnapshots := value.(map[string][]eventtypes.ObjectAndFilterResult); areSnapshots {
				writeObject(w, snapshots, w.snapshot)
			} else {
				w.value(value)
			}
		})
	})
	return cmp.Or(w.err, w.out.Flush())
}

// A contextWriter leaves the errors of out to its Flush.
type contextWriter struct {
	out *bufio.Writer
	err error
}

func (w *contextWriter) text(text string) { _, _ = w.out.WriteString(text) }

func (w *contextWriter) value(value any) {
	encoded, err := json.Marshal(value)
	w.err = cmp.Or(w.err, err)
	_, _ = w.out.Write(encoded)
}

func (w *contextWriter) list(opening, closing string, count int, member func(i int)) {
	w.text(opening)
	for i := range count {
		if i > 0 {
			w.text(",")
		}
		member(i)
	}
	w.text(closing)
}

func writeObject[V any](w *contextWriter, fields map[string]V, value func(V)) {
	keys := slices.Sorted(maps.Keys(fields))
	w.list("{", "}", len(keys), func(i int) {
		w.value(keys[i])
		w.text(":")
		value(fields[keys[i]])
	})
}

func (w *contextWriter) snapshot(items []eventtypes.ObjectAndFilterResult) {
	w.list("[", "]", len(items), func(i int) {
		if result, isFiltered := items[i].FilterResult.(json.RawMessage); isFiltered && items[i].Metadata.RemoveObject {
			w.text(`{"filterResult":`)
			_, _ = w.out.Write(result)
			w.text("}")
		} else {
			w.value(items[i])
		}
	})
}
