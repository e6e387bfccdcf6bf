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
	// ReportingInstance is set in a lasting Event.
	ReportingInstance string `json:"reportingInstance,omitempty"`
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
// or while a problem lasts, and not for an object that is at rest. [Watch.WithLastingEvents] lifts that rule.
func (out *Output) Event(object Object, event Event) {
	watch := &object.snapshot.watch
	switch {
	case watch.lastingReason != "" && event.Reason == watch.lastingReason:
		out.reportLasting(object, event)
	case watch.events:
		checkReason(event.Reason)
		l := ledgerOf(out, func() *eventLedger { return &eventLedger{} })
		l.events = append(l.events, out.newEvent(object, event, eventName(out.hook, object.Ref(), event.Reason)))
	default:
		abort("an Event is reported, but binding %q lacks WithEvents", watch.Name)
	}
}

func (out *Output) newEvent(object Object, event Event, name string) storedEvent {
	ref, now := object.Ref(), timestamp(out.in.now)
	stored := storedEvent{
		APIVersion: "v1", Kind: "Event",
		Metadata:       objectReference{Namespace: eventNamespace(ref), Name: name},
		InvolvedObject: objectReference{ref.APIVersion, ref.Kind, ref.Namespace, ref.Name, object.UID()},
		Type:           "Normal", Reason: event.Reason, Message: event.Message, Source: eventSource{out.hook},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if event.Warning {
		stored.Type = "Warning"
	}
	return stored
}

// eventNamespace is "default" for a cluster-scoped object, since the API server takes its Event in no other.
func eventNamespace(object Ref) string { return cmp.Or(object.Namespace, "default") }

// An eventLedger holds Events back, since the operator applies operations in order, and nothing should wait for one.
type eventLedger struct{ events []storedEvent }

func (l *eventLedger) close(out *Output) {
	for _, event := range l.events {
		if about := event.InvolvedObject; !out.postponed[Ref{about.APIVersion, about.Kind, about.Namespace, about.Name}] {
			out.CreateOrUpdate(event)
		}
	}
}

func eventName(hook string, ref Ref, reason string) string {
	const longestPrefix = 200 // leaves room for the checksum in a name's 253 characters
	checksum := fnv.New64a()
	_, _ = fmt.Fprintln(checksum, hook, ref.APIVersion, ref, reason) // a hash takes everything
	prefix := truncated(ref.Name+"."+hook, longestPrefix)
	return fmt.Sprintf("%s-%016x", strings.TrimRight(prefix, ".-"), checksum.Sum64())
}
