package watch

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// An object is JSON text, with as much metadata as a Reflector and a store need. It never changes.
type object struct {
	metav1.PartialObjectMetadata
	// Only one of these is set.
	plain      string
	compressed []byte
}

// newObject takes valid JSON. It copies the metadata, so that an Item does not keep the text in memory.
func newObject(text string) *object {
	o := &object{plain: text}
	for key, value := range gjson.Get(text, "metadata").ForEach {
		switch key.Str {
		case "name":
			o.Name = strings.Clone(value.Str)
		case "namespace":
			o.Namespace = strings.Clone(value.Str)
		case "uid":
			o.UID = types.UID(strings.Clone(value.Str))
		case "resourceVersion":
			o.ResourceVersion = strings.Clone(value.Str)
		}
	}
	return o
}

func (o *object) key() types.NamespacedName {
	return types.NamespacedName{Namespace: o.Namespace, Name: o.Name}
}

// buffers are for the copies that compression needs.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (o *object) text() string {
	if o.compressed == nil {
		return o.plain
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer, _ = s2.Decode(*buffer, o.compressed) // it has been encoded here
	return string(*buffer)
}

// packed takes a fraction of the memory. Most objects are read again only when they change or are patched.
func (o *object) packed() *object {
	if o.compressed != nil {
		return o
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = slices.Grow(append((*buffer)[:0], o.plain...), s2.MaxEncodedLen(len(o.plain)))
	text, room := *buffer, (*buffer)[len(o.plain):cap(*buffer)]
	return &object{PartialObjectMetadata: o.PartialObjectMetadata, compressed: bytes.Clone(s2.Encode(room, text))}
}

// sorted has the keys in the order in which the stock operator writes them.
func (o *object) sorted() *object {
	text := pretty.UglyInPlace(pretty.PrettyOptions([]byte(o.text()), &pretty.Options{SortKeys: true}))
	return &object{PartialObjectMetadata: o.PartialObjectMetadata, plain: string(text)}
}

// versionOf orders the resourceVersions of one resource. It is 0 under a server whose versions are no numbers,
// and the snapshots then follow the watches alone.
func versionOf(resourceVersion string) uint64 {
	version, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return version
}
