package operator

import (
	"bytes"
	"strings"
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
	forJSON.Serializer = objectDecoder{forJSON.Serializer, objects}
	forJSON.StreamSerializer.Serializer = eventDecoder{forJSON.StreamSerializer.Serializer}
	connection, err := rest.UnversionedRESTClientFor(config)
	return dynamic.New(connection), err
}

// An objectDecoder leaves to client-go's whatever has no resourceVersion, such as a Status.
type objectDecoder struct {
	runtime.Serializer
	cache *cache
}

func (d objectDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if list, wantsList := into.(*unstructured.UnstructuredList); wantsList && gjson.ValidBytes(data) {
		// A copy of a large list would add to the peak of memory. Nothing that is kept points into this text.
		if document := gjson.Parse(unsafe.String(unsafe.SliceData(data), len(data))); document.Get("items").IsArray() {
			return list, nil, decodeList(document, list)
		}
	}
	object := &unstructured.Unstructured{}
	if into != nil || json.Unmarshal(data, &object.Object) != nil || object.GetResourceVersion() == "" {
		return d.Serializer.Decode(data, defaults, into)
	}
	if bytes.HasPrefix(data, []byte(deletedMark)) {
		d.cache.distrust(object)
	}
	return object, nil, nil
}

func decodeList(document gjson.Result, list *unstructured.UnstructuredList) error {
	if err := json.Unmarshal([]byte(document.Get("{apiVersion,kind,metadata}").Raw), &list.Object); err != nil {
		return err
	}
	kind := list.GroupVersionKind()
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	for _, given := range document.Get("items").ForEach {
		var item unstructured.Unstructured
		if err := json.Unmarshal([]byte(given.Raw), &item.Object); err != nil {
			return err
		}
		if item.GetKind() == "" && item.GetAPIVersion() == "" { // as in the list of a built-in kind
			item.SetGroupVersionKind(kind)
		}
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
