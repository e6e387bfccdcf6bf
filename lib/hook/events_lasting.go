package hook

import (
	"fmt"
	"hash/fnv"
	"slices"
	"time"
)

const (
	maxLastingEvents = 50
	// maxEventWrites keeps a run short. Its writes bring the next run, which goes on.
	maxEventWrites = 10
	// maxEventMessage is the limit of events.k8s.io/v1.
	maxEventMessage = 1024
	// takeoverAge keeps two installations that disagree on an object from overwriting each other in a loop.
	takeoverAge = time.Minute
)

// WithLastingEvents returns a Watch whose Events with this Reason explain a state for as long as it lasts.
// Call [Output.Event] in every run, or call of a [Reconcile], once for each such object. The hook watches these
// Events, in a binding with "-events" after the Watch's name. It writes one only if that is missing or has another
// message, and deletes one that the run does not report.
//
// At most 50 objects have such an Event at a time, and a run writes at most ten. A message is cut at 1,024 bytes.
// An Event from this hook under other settings is not deleted, and is replaced only once it is a minute old.
//
// The namespaces are those of the Events, and none means the Watch's own. For a cluster-scoped kind, give "default".
func (w Watch) WithLastingEvents(reason string, namespaces ...string) Watch {
	w.lastingReason = reason
	return w.with(func(j *Job, w *Watch) error {
		checkReason(reason)
		events := Watch{
			Name: w.Name + "-events", APIVersion: "v1", Kind: "Event", Namespaces: namespaces, SkipWait: true, SkipUID: true,
			FieldSelector: []FieldRule{{"reason", "Equals", reason}, {"involvedObject.kind", "Equals", w.Kind}},
			Fields:        Fields{eventUIDField(), eventMessageField(), eventInstanceField(), eventTimeField()},
		}
		if len(namespaces) == 0 {
			events.Namespaces = w.Namespaces
		}
		for _, name := range w.Names {
			events.Names = append(events.Names, lastingEventName(Ref{APIVersion: w.APIVersion, Kind: w.Kind, Name: name}, reason))
		}
		j.Watches = append(j.Watches, events)
		j.Writes = append(j.Writes, events.Permit("create", "get", "update", "delete"))
		if run, writer := j.Run, (lastingWriter{w.Name, events}); run != nil {
			// A run that reports no Event may still have old ones to delete.
			j.Run = func(in *Input, out *Output) error {
				err := run(in, out)
				out.ledgers = append(out.ledgers, writer)
				return err
			}
		}
		return nil
	})
}

func eventUIDField() Path      { return Field("involvedObject", "uid") }
func eventMessageField() Path  { return Field("message") }
func eventInstanceField() Path { return Field("reportingInstance") }
func eventTimeField() Path     { return Field("lastTimestamp") }

// lastingEventName follows from a Watch alone, so that RBAC can name it.
func lastingEventName(object Ref, reason string) string {
	object.Namespace = ""
	return eventName("hookset", object, reason)
}

// A lastingLedger has what a run has reported, by the objects' binding.
type lastingLedger map[string][]reportedEvent

func (lastingLedger) close(*Output) {}

type reportedEvent struct {
	Event
	object Object
	// isLeft is set if the run has not decided about the object, whose Event so stays as it is.
	isLeft bool
}

func (out *Output) reportedLasting() lastingLedger {
	return ledgerOf(out, func() lastingLedger { return lastingLedger{} })
}

func (out *Output) reportLasting(object Object, event Event) {
	if out.in.context.isReview {
		abort("only Job.Run can report the lasting Event %s", event.Reason)
	}
	event.Message = truncated(event.Message, maxEventMessage)
	reported, binding := out.reportedLasting(), object.snapshot.watch.Name
	reported[binding] = append(reported[binding], reportedEvent{Event: event, object: object})
}

func (out *Output) leaveLasting(object Object) {
	if watch := &object.snapshot.watch; watch.lastingReason != "" {
		reported := out.reportedLasting()
		reported[watch.Name] = append(reported[watch.Name], reportedEvent{Event{Reason: watch.lastingReason}, object, true})
	}
}

// A lastingWriter brings the Events in the cluster in line with those reported for one binding.
type lastingWriter struct {
	binding string
	events  Watch
}

func (l lastingWriter) close(out *Output) {
	instances := out.instances()
	own, foreign := map[Ref]Object{}, map[Ref]Object{}
	for existing := range out.in.Snapshot(l.events) {
		if slices.Contains(instances, existing.Text(eventInstanceField())) {
			own[existing.Ref()] = existing
		} else {
			foreign[existing.Ref()] = existing
		}
	}
	room := maxLastingEvents - len(own)
	var writes []storedEvent
	isReported, isLeft := map[Ref]bool{}, map[Ref]bool{}
	for _, reported := range out.reportedLasting()[l.binding] {
		ref := reported.ref()
		if reported.isLeft || out.postponed[reported.object.Ref()] {
			isLeft[ref] = true
			continue
		}
		if isReported[ref] {
			abort("%s gets the lasting Event %s twice in one run", reported.object.Ref(), reported.Reason)
		}
		isReported[ref] = true
		existing, isOwn := own[ref]
		theirs, isForeign := foreign[ref]
		switch {
		case isOwn && reported.isShownBy(existing):
			continue
		case isOwn:
		case isForeign && (reported.isShownBy(theirs) || out.in.now.Sub(theirs.Get(eventTimeField()).Time()) < takeoverAge):
			continue
		case room <= 0:
			continue
		default:
			room--
		}
		event := out.newEvent(reported.object, reported.Event, ref.Name)
		event.ReportingInstance = instances[len(instances)-1]
		writes = append(writes, event)
	}

	budget := maxEventWrites
	for existing := range out.in.Snapshot(l.events) {
		if _, isOwn := own[existing.Ref()]; isOwn && !isReported[existing.Ref()] && !isLeft[existing.Ref()] && budget > 0 {
			out.DeleteInBackground(existing.Ref())
			budget--
		}
	}
	for _, event := range writes[:min(len(writes), budget)] {
		out.CreateOrUpdate(event)
	}
}

func (r reportedEvent) ref() Ref {
	object := r.object.Ref()
	return Ref{"v1", "Event", eventNamespace(object), lastingEventName(object, r.Reason)}
}

// isShownBy needs the uid, by which kubectl describe finds an object's Events.
func (r reportedEvent) isShownBy(existing Object) bool {
	return existing.Text(eventMessageField()) == r.Message && existing.Text(eventUIDField()) == r.object.UID()
}

// instances ends with the hook's own, which is the same for replicas, and differs between operators that may decide
// differently. The others are those of the hook's earlier versions, which had only the first of its settings.
func (out *Output) instances() []string {
	checksum := fnv.New64a()
	current := func() string { return fmt.Sprintf("%s-%016x", out.hook, checksum.Sum64()) }
	instances := []string{current()}
	for _, setting := range out.settings.own {
		if !setting.Secret {
			_, _ = fmt.Fprintf(checksum, "%q", out.settings.Get(setting)) // a hash takes everything
			instances = append(instances, current())
		}
	}
	return instances
}
