package operator

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"maps"
	"os"
	"slices"

	"github.com/flant/shell-operator/pkg/hook"
	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	metadata "github.com/flant/shell-operator/pkg/hook/task_metadata"

	"github.com/hookset/hookset/lib/internal/operator/watch"
)

// snapshots are by the name of their binding.
type snapshots map[string][]*watch.Item

// takeSnapshots returns those that a run's contexts show. As in the stock operator, a name stands for the first binding that has it.
func takeSnapshots(watches *watch.Manager, h *hook.Hook, run metadata.HookMetadata) snapshots {
	isShown := map[string]bool{}
	for _, c := range run.BindingContext {
		isShown[c.Binding] = isShown[c.Binding] || c.IsSynchronization()
		for _, name := range c.Metadata.IncludeSnapshots {
			isShown[name] = true
		}
	}
	taken := snapshots{}
	for _, binding := range h.Config.OnKubernetesEvents {
		id, name := binding.Monitor.Metadata.MonitorId, binding.BindingName
		watches.BeginRun(id, isShown[name] && slices.Contains(run.MonitorIDs, id))
		if isShown[name] {
			taken[name] = watches.Items(id)
			isShown[name] = false
		}
	}
	return taken
}

// A contextFile has the same JSON as the stock operator's. Items are text, so the bulk of the file is only copied.
type contextFile struct {
	configVersion string
	contexts      []bindingcontext.BindingContext
	snapshots     snapshots
	// show gives an item's parts, as Item.JSON does.
	show func(*watch.Item) (filterResult, object string, _ error)
}

// items are those of the snapshots and of the events.
func (f contextFile) items() iter.Seq[*watch.Item] {
	lists := slices.Collect(maps.Values(f.snapshots))
	for _, c := range f.contexts {
		if len(c.Objects) > 0 {
			lists = append(lists, []*watch.Item{c.Objects[0].FilterResult.(*watch.Item)})
		}
	}
	return slices.Values(slices.Concat(lists...))
}

func (f contextFile) save(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.write(file), file.Close())
}

func (f contextFile) write(file io.Writer) error {
	w := &contextWriter{out: bufio.NewWriterSize(file, 64<<10), show: f.show}
	w.list("[", "]\n", len(f.contexts), func(i int) {
		fields, err := f.fieldsOf(f.contexts[i])
		w.err = cmp.Or(w.err, err)
		writeObject(w, fields, w.value)
	})
	return cmp.Or(w.err, w.out.Flush())
}

// fieldsOf lets shell-operator say which fields a context has, and fills in those with objects.
func (f contextFile) fieldsOf(c bindingcontext.BindingContext) (map[string]any, error) {
	var event *watch.Item
	if len(c.Objects) > 0 {
		event = c.Objects[0].FilterResult.(*watch.Item)
	}
	c.Objects = nil
	c.Metadata.Version = f.configVersion
	fields := c.Map()
	if fields["snapshots"] != nil {
		shown := snapshots{}
		for _, name := range c.Metadata.IncludeSnapshots {
			shown[name] = f.snapshots[name]
		}
		fields["snapshots"] = shown
	}
	if fields["objects"] != nil {
		fields["objects"] = f.snapshots[c.Binding]
	}
	if fields["resourceEvent"] != nil && event != nil { // a config without configVersion
		maps.Copy(fields, map[string]any{"resourceKind": event.Kind(), "resourceNamespace": event.Namespace, "resourceName": event.Name})
	}
	if fields["watchEvent"] == nil {
		return fields, nil
	}
	result, object, err := f.show(event)
	for key, text := range map[string]string{"filterResult": result, "object": object} {
		delete(fields, key)
		if text != "" {
			fields[key] = json.RawMessage(text)
		}
	}
	return fields, err
}

// A contextWriter leaves the errors of out to its Flush.
type contextWriter struct {
	out  *bufio.Writer
	show func(*watch.Item) (filterResult, object string, _ error)
	err  error
}

func (w *contextWriter) text(texts ...string) {
	for _, text := range texts {
		_, _ = w.out.WriteString(text)
	}
}

func (w *contextWriter) value(value any) {
	switch value := value.(type) {
	case snapshots:
		writeObject(w, value, w.items)
	case []*watch.Item:
		w.items(value)
	default:
		encoded, err := json.Marshal(value)
		w.err = cmp.Or(w.err, err)
		_, _ = w.out.Write(encoded)
	}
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

func (w *contextWriter) items(items []*watch.Item) {
	w.list("[", "]", len(items), func(i int) {
		result, object, err := w.show(items[i])
		w.err = cmp.Or(w.err, err)
		switch {
		case result != "" && object != "":
			w.text(`{"filterResult":`, result, `,"object":`, object, "}")
		case result != "":
			w.text(`{"filterResult":`, result, "}")
		case object != "":
			w.text(`{"object":`, object, "}")
		default:
			w.text("{}")
		}
	})
}
