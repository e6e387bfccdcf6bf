package hook

// Lookup returns the object of a Watch that has a namespace and a name. The namespace is "" for a cluster-scoped kind.
//
// In a [Reconcile], give it the call's Output. The call then comes again when that one object appears, changes or goes.
func Lookup(out *Output, watch Watch, namespace, name string) (_ Object, exists bool) {
	return out.find(out.in.snapshotOf(watch), namespace, name)
}

// A read is a part of a snapshot on which a call of a Reconcile depends: an object, those with one controller, or else all.
type read struct {
	Binding    string `json:"binding"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
	Controller string `json:"controller,omitempty"`
}

func (out *Output) noteRead(n *snapshot, r read) {
	out.checkOpen()
	if !out.isCall {
		n.isRead.Store(true)
		return
	}
	r.Binding = n.watch.Name
	out.reads = append(out.reads, r)
}

func (out *Output) find(n *snapshot, namespace, name string) (_ Object, exists bool) {
	if name == "" {
		return Object{}, false
	}
	out.noteRead(n, read{Namespace: namespace, Name: name})
	if r := n.inNamespace(namespace)[name]; r != nil {
		return Object{n, r}, true
	}
	return Object{}, false
}

// inNamespace returns rows by name.
func (n *snapshot) inNamespace(namespace string) map[string]row {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.byName == nil {
		n.byName = map[string]map[string]row{}
		for _, r := range n.rows {
			ref := Object{n, r}.Ref()
			if n.byName[ref.Namespace] == nil {
				n.byName[ref.Namespace] = map[string]row{}
			}
			if n.byName[ref.Namespace][ref.Name] == nil {
				n.byName[ref.Namespace][ref.Name] = r
			}
		}
	}
	return n.byName[namespace]
}

// controlledBy takes the snapshot of a child's Watch. The uid "" gives the objects without a controller.
func (n *snapshot) controlledBy(uid string) []row {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.byController == nil {
		n.byController = make(map[string][]row, len(n.rows))
		slot := n.slot(ownersField())
		for _, r := range n.rows {
			controller := controllerIn(Object{n, r}.raw(slot))
			n.byController[controller] = append(n.byController[controller], r)
		}
	}
	return n.byController[uid]
}
