package hook

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"strings"
)

// An Event is a Kubernetes Event, which kubectl describe shows beside its object.
type Event struct {
	// Warning marks a problem. Otherwise the Event's type is Normal.
	Warning bool
	// Reason is one word, as in "ImageMissing".
	Reason string
	// Message is for people. Never give it Secret data.
	Message string
}

type storedEvent struct {
	APIVersion     string          `json:"apiVersion"`
	Kind           string          `json:"kind"`
	Metadata       objectReference `json:"metadata"`
	InvolvedObject objectReference `json:"involvedObject"`
	Type           string          `json:"type"`
	Reason         string          `json:"reason"`
	Message        string          `json:"message"`
	Source         eventSource     `json:"source"`
	FirstTimestamp string          `json:"firstTimestamp"`
	LastTimestamp  string          `json:"lastTimestamp"`
	Count          int             `json:"count"`
}

type objectReference struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	UID        string `json:"uid,omitempty"`
}

type eventSource struct {
	Component string `json:"component"`
}

// WithEvents returns a Watch with the permissions that [Output.Event] needs.
func (w Watch) WithEvents() Watch {
	w.events = true
	return w.with(func(j *Job, w *Watch) error {
		j.Writes = append(j.Writes, Permission{APIVersion: "v1", Kind: "Event", Namespaces: w.Namespaces, Verbs: []string{"create", "get", "update"}})
		return nil
	})
}

// Event reports something about an object; see [Watch.WithEvents]. A hook has one Event for each object
// and Reason, so a repeat replaces the message and the time, and adds nothing.
//
// Each call is a write, made at the end of the run. So call it when something changes,
// or while a problem lasts, and not for an object that is at rest.
func (out *Output) Event(object Object, event Event) {
	if watch := &object.snapshot.watch; !watch.events {
		abort("an Event is reported, but binding %q lacks WithEvents", watch.Name)
	}
	checkReason(event.Reason)
	ref, now := object.Ref(), timestamp(out.in.now)
	stored := storedEvent{
		APIVersion: "v1", Kind: "Event",
		// The API server takes an Event about a cluster-scoped object only in this namespace.
		Metadata:       objectReference{Namespace: cmp.Or(ref.Namespace, "default"), Name: eventName(out.hook, ref, event.Reason)},
		InvolvedObject: objectReference{ref.APIVersion, ref.Kind, ref.Namespace, ref.Name, object.UID()},
		Type:           "Normal", Reason: event.Reason, Message: event.Message, Source: eventSource{out.hook},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if event.Warning {
		stored.Type = "Warning"
	}
	l := ledgerOf(out, func() *eventLedger { return &eventLedger{} })
	l.events = append(l.events, stored)
}

// An eventLedger holds Events back, since the operator applies operations in order, and nothing should wait for one.
type eventLedger struct{ events []storedEvent }

func (l *eventLedger) close(out *Output) {
	for _, event := range l.events {
		out.CreateOrUpdate(event)
	}
}

func eventName(hook string, ref Ref, reason string) string {
	const longestPrefix = 200 // leaves room for the checksum in a name's 253 characters
	checksum := fnv.New64a()
	_, _ = fmt.Fprintln(checksum, hook, ref.APIVersion, ref, reason) // a hash takes everything
	prefix := ref.Name + "." + hook
	prefix = strings.ToValidUTF8(prefix[:min(len(prefix), longestPrefix)], "")
	return fmt.Sprintf("%s-%016x", strings.TrimRight(prefix, ".-"), checksum.Sum64())
}
