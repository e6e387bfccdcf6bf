package watch

import (
	"context"
	"maps"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/hookset/hookset/lib/internal/core/selectable"
)

// deletionMemory is far longer than a watch that works needs to tell of a deletion. A delete's answer has no version to wait for.
const deletionMemory = 5 * time.Minute

// A write counts as an object's newest version until the watch has come as far.
type write struct {
	version uint64
	// object is nil if the store's selectors do not match it.
	object *object
}

// NoteWrite takes the server's answer to a write, so that no later snapshot has an older version of that object.
func (m *Manager) NoteWrite(ctx context.Context, server rest.Interface, resource schema.GroupResource, namespace, answer string, isDelete bool) {
	stores := m.storesOf(resource)
	if len(stores) == 0 {
		return
	}
	written, gone := newObject(answer), goneUID(answer, isDelete)
	kind, apiVersion := gjson.Get(answer, "kind").Str, gjson.Get(answer, "apiVersion").Str
	for _, s := range stores {
		switch {
		case s.namespace != "" && s.namespace != namespace:
		case gone != "":
			s.noteDeletion(gone)
		case written.Name == "":
		case kind != s.kind || apiVersion != s.resource.GroupVersion().String(): // another version, or a subresource such as scale
			current, version, err := s.read(ctx, server, written.Namespace, written.Name)
			if err != nil {
				m.Logger.Warn("cannot read a written object, so the next run may see its older version", "kind", s.kind, "name", written.Name, log.Err(err))
				continue
			}
			s.noteWrite(written.key(), write{versionOf(version), current})
		case s.selects(written):
			s.noteWrite(written.key(), write{versionOf(written.ResourceVersion), written})
		default:
			s.noteWrite(written.key(), write{version: versionOf(written.ResourceVersion)})
		}
	}
}

// goneUID is empty unless the write has removed its object. The update that takes the last finalizer from a terminating object does so too.
func goneUID(answer string, isDelete bool) types.UID {
	if gjson.Get(answer, "kind").Str == "Status" {
		return types.UID(gjson.Get(answer, "details.uid").Str)
	}
	metadata := gjson.Get(answer, "metadata")
	isGone := isDelete
	if metadata.Get("deletionTimestamp").Str != "" {
		isHeldNamespace := gjson.Get(answer, "kind").Str == "Namespace" && gjson.Get(answer, "spec.finalizers.0").Exists()
		isGone = !metadata.Get("finalizers.0").Exists() && metadata.Get("deletionGracePeriodSeconds").Int() == 0 && !isHeldNamespace
	}
	if !isGone {
		return ""
	}
	return newObject(answer).UID
}

func (s source) selects(o *object) bool {
	if s.labelSelector == "" && s.fieldSelector == "" {
		return true
	}
	byLabels, _ := labels.Parse(s.labelSelector) // both were made from selectors
	byFields, _ := fields.ParseSelector(s.fieldSelector)
	ownLabels, ownFields := labels.Set{}, fields.Set{}
	for key, value := range gjson.Get(o.text(), "metadata.labels").ForEach {
		ownLabels[key.Str] = value.Str
	}
	for _, requirement := range byFields.Requirements() {
		ownFields[requirement.Field] = selectable.Lookup(s.resource.GroupVersion().String(), requirement.Field).Text(func(keys []string) (string, bool) {
			value := gjson.Parse(o.text())
			for _, key := range keys {
				value = value.Get(gjson.Escape(key))
			}
			return value.String(), value.Type != gjson.Null
		})
	}
	return byLabels.Matches(ownLabels) && byFields.Matches(ownFields)
}

func (s *store) noteWrite(key types.NamespacedName, w write) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if w.version > max(s.version, s.written[key].version) {
		s.written[key] = w
	}
}

func (s *store) noteDeletion(uid types.UID) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.deleted[uid] = time.Now()
}

// adoptWrites comes before a new list, which hides all changes since the last event. A run may have seen
// one of these writes, and must get an event if someone has undone it since.
func (s *store) adoptWrites(listVersion uint64) {
	if listVersion < s.version { // the cluster has been restored from a backup
		clear(s.written)
		clear(s.deleted)
	}
	for key, w := range s.written {
		switch {
		case w.version <= s.version || w.version > listVersion:
		case w.object != nil:
			s.put(w.object)
		case s.objects[key] != nil:
			s.remove(s.objects[key])
		}
	}
}

func (s *store) forgetWrites() {
	maps.DeleteFunc(s.written, func(_ types.NamespacedName, w write) bool { return w.version <= s.version })
	maps.DeleteFunc(s.deleted, func(_ types.UID, at time.Time) bool { return time.Since(at) > deletionMemory })
}

// newest returns nil for an object that the store does not have, or no longer has after this operator's writes.
func (s *store) newest(key types.NamespacedName) *object {
	o := s.objects[key]
	if w := s.written[key]; w.version > s.version {
		o = w.object
	}
	if o == nil || s.isDeleted(o.UID) {
		return nil
	}
	return o
}

func (s *store) isDeleted(uid types.UID) bool { return !s.deleted[uid].IsZero() }

// Newest returns an object as JSON, or "" if no watch has it. The server may have a later version.
func (m *Manager) Newest(resource schema.GroupVersionResource, key types.NamespacedName) string {
	newest := &object{}
	for _, s := range m.storesOf(resource.GroupResource()) {
		s.mutex.Lock()
		if o := s.newest(key); o != nil && s.resource == resource && versionOf(o.ResourceVersion) >= versionOf(newest.ResourceVersion) {
			newest = o
		}
		s.mutex.Unlock()
	}
	return newest.text()
}
