package operator

import (
	"bytes"
	"crypto/sha256"
	"strings"
	"sync"
	"unsafe"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// newWatchClient is a dynamic client that parses a list or a watch's event once. client-go's does so four times,
// to find out types, and that was over a third of the operator's time.
func newWatchClient(config *rest.Config, objects *cache) (*dynamic.DynamicClient, error) {
	config = dynamic.ConfigFor(config)
	forJSON := &config.NegotiatedSerializer.SupportedMediaTypes()[0]
	forJSON.Serializer = &objectDecoder{Serializer: forJSON.Serializer, cache: objects, listed: map[schema.GroupVersionKind]itemsByDigest{}}
	forJSON.StreamSerializer.Serializer = eventDecoder{forJSON.StreamSerializer.Serializer}
	connection, err := rest.UnversionedRESTClientFor(config)
	return dynamic.New(connection), err
}

// An objectDecoder leaves to client-go's whatever has no resourceVersion, such as a Status.
type objectDecoder struct {
	runtime.Serializer
	cache *cache
	// listed has the last list of each kind, until an event of that kind. Each binding begins with a
	// list of its own, and nothing changes an object, so equal items are parsed and held once.
	listed map[schema.GroupVersionKind]itemsByDigest
	mutex  sync.Mutex
}

type itemsByDigest map[[sha256.Size]byte]map[string]any

func (d *objectDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if list, wantsList := into.(*unstructured.UnstructuredList); wantsList && gjson.ValidBytes(data) {
		// A copy of a large list would add to the peak of memory. Nothing that is kept points into this text.
		if document := gjson.Parse(unsafe.String(unsafe.SliceData(data), len(data))); document.Get("items").IsArray() {
			return list, nil, d.decodeList(document, list)
		}
	}
	object := &unstructured.Unstructured{}
	if into != nil || json.Unmarshal(data, &object.Object) != nil || object.GetResourceVersion() == "" {
		return d.Serializer.Decode(data, defaults, into)
	}
	if bytes.HasPrefix(data, []byte(deletedMark)) {
		d.cache.distrust(object)
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	delete(d.listed, object.GroupVersionKind())
	return object, nil, nil
}

func (d *objectDecoder) decodeList(document gjson.Result, list *unstructured.UnstructuredList) error {
	if err := json.Unmarshal([]byte(document.Get("{apiVersion,kind,metadata}").Raw), &list.Object); err != nil {
		return err
	}
	kind := list.GroupVersionKind()
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	d.mutex.Lock()
	defer d.mutex.Unlock()
	earlier := d.listed[kind]
	d.listed[kind] = itemsByDigest{}
	var text []byte
	for _, given := range document.Get("items").ForEach {
		text = append(text[:0], given.Raw...)
		digest := sha256.Sum256(text)
		item := unstructured.Unstructured{Object: earlier[digest]}
		if item.Object == nil {
			if err := json.Unmarshal(text, &item.Object); err != nil {
				return err
			}
		}
		if item.GetKind() == "" && item.GetAPIVersion() == "" { // as in the list of a built-in kind
			item.SetGroupVersionKind(kind)
		}
		d.listed[kind][digest] = item.Object
		list.Items = append(list.Items, item)
	}
	return nil
}

// deletedMark is white space, with which an eventDecoder tells the objectDecoder that an object is that of a DELETED event.
const deletedMark = "\t"

// An eventDecoder gets JSON that the stream's framer has found to be valid.
type eventDecoder struct{ runtime.Serializer }

func (d eventDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	event, wantsEvent := into.(*metav1.WatchEvent)
	if !wantsEvent {
		return d.Serializer.Decode(data, defaults, into)
	}
	event.Type = gjson.GetBytes(data, "type").Str
	object := gjson.GetBytes(data, "object").Raw
	if event.Type == string(watch.Deleted) {
		object = deletedMark + object
	}
	event.Object.Raw = []byte(object)
	return event, nil, nil
}
