package watch

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// A source is what one watch asks the server for.
type source struct {
	resource schema.GroupVersionResource
	kind     string
	// namespace is empty for all.
	namespace, labelSelector, fieldSelector string
}

// named narrows a source to the objects of one name.
func (s source) named(name string) source {
	s.fieldSelector = strings.TrimPrefix(s.fieldSelector+","+fields.OneTermEqualSelector("metadata.name", name).String(), ",")
	return s
}

// At points a request at a resource, in a namespace unless that is empty.
func At(request *rest.Request, resource schema.GroupVersionResource, namespace string) *rest.Request {
	root := "/apis/" + resource.Group
	if resource.Group == "" {
		root = "/api"
	}
	return request.AbsPath(root, resource.Version).NamespaceIfScoped(namespace, namespace != "").Resource(resource.Resource)
}

func (s source) request(server rest.Interface, options metav1.ListOptions) *rest.Request {
	options.LabelSelector = s.labelSelector
	options.FieldSelector = s.fieldSelector
	return At(server.Get(), s.resource, s.namespace).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// list asks for the current state, since any other version may come from a server that is far behind. It takes
// one answer apart as it arrives, which needs less memory than pages do.
func (s source) list(ctx context.Context, server rest.Interface) (*internalversion.List, error) {
	body, err := s.request(server, metav1.ListOptions{}).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	list, typeFields := &internalversion.List{}, fmt.Sprintf(`{"kind":%q,"apiVersion":%q,`, s.kind, s.resource.GroupVersion())
	frame, err := splitList(body, func(item []byte) {
		if !gjson.GetBytes(item, "kind").Exists() { // as in the list of a built-in kind
			list.Items = append(list.Items, newObject(typeFields+string(item[1:])).packed())
		} else {
			list.Items = append(list.Items, newObject(string(item)).packed())
		}
	})
	if err == nil {
		err = json.Unmarshal([]byte(gjson.Get(frame, "metadata").Raw), &list.ListMeta)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the list: %w", err)
	}
	return list, nil
}

// read asks the server for one object, with no more rights than the watch has. The object is nil if the source does not have it.
func (s source) read(ctx context.Context, server rest.Interface, namespace, name string) (_ *object, version string, _ error) {
	s.namespace = namespace
	list, err := s.named(name).list(ctx, server)
	if err != nil {
		return nil, "", err
	}
	if len(list.Items) == 0 {
		return nil, list.ResourceVersion, nil
	}
	found := list.Items[0].(*object)
	return found, found.ResourceVersion, nil
}

// watch tells onError of an error that ends the stream.
func (s source) watch(ctx context.Context, server rest.Interface, options metav1.ListOptions, onError func(error)) (watch.Interface, error) {
	options.Watch = true
	body, err := s.request(server, options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	events := &eventStream{ctx: ctx, cancel: cancel, body: body, lines: bufio.NewReader(body), onError: onError}
	return watch.NewStreamWatcherWithLogger(quiet, events, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}

// An eventStream reads a watch, in which each event is a line. client-go's own decoder parses an event four times.
type eventStream struct {
	ctx     context.Context
	cancel  context.CancelFunc
	body    io.Closer
	lines   *bufio.Reader
	onError func(error)
}

func (e *eventStream) Close() {
	e.cancel()
	_ = e.body.Close() // nothing was written
}

func (e *eventStream) Decode() (watch.EventType, runtime.Object, error) {
	line, err := e.lines.ReadString('\n')
	if err == nil && !gjson.Valid(line) {
		err = errors.New("an event of the watch is not JSON")
	}
	if err != nil {
		if !errors.Is(err, io.EOF) && e.ctx.Err() == nil {
			e.onError(err)
		}
		return "", nil, err
	}
	eventType, text := watch.EventType(gjson.Get(line, "type").Str), gjson.Get(line, "object").Raw
	switch eventType {
	case watch.Error:
		status := &metav1.Status{}
		err := json.Unmarshal([]byte(text), status)
		e.onError(apierrors.FromObject(status))
		return eventType, status, err
	case watch.Bookmark: // an annotation marks the end of the first list
		bookmark := &object{}
		return eventType, bookmark, json.Unmarshal([]byte(text), &bookmark.PartialObjectMetadata)
	}
	return eventType, newObject(text), nil
}
