package hook

import (
	"encoding/json"
	"errors"
	"reflect"
)

// A reconcileRecord is what a recording holds of one Reconcile.
type reconcileRecord struct {
	Called []string `json:"called"`
	// Reports are those of the skipped objects that have something to report, and of the calls that have failed.
	Reports []objectReport `json:"reports,omitempty"`
}

func (r *reconciler) record() {
	if r.out.settings.Get(recordSetting) == "" {
		return
	}
	record := reconcileRecord{Called: []string{}}
	for _, item := range r.items {
		if item.call != nil {
			record.Called = append(record.Called, item.Object)
		}
		if (item.call == nil || item.call.err != nil) && !reflect.DeepEqual(item.objectReport, objectReport{Object: item.Object}) {
			record.Reports = append(record.Reports, item.objectReport)
		}
	}
	if r.out.reconciled == nil {
		r.out.reconciled = map[string]json.RawMessage{}
	}
	r.out.reconciled[r.objects.watch.Name] = json.RawMessage(encode(record))
}

// loadRecorded does nothing unless the recorded run has had this Reconcile.
func (r *reconciler) loadRecorded() {
	if r.in.replay == nil || r.in.replay.Reconciled[r.objects.watch.Name] == nil {
		return
	}
	var record reconcileRecord
	if err := json.Unmarshal(r.in.replay.Reconciled[r.objects.watch.Name], &record); err != nil {
		abort("the recording's list of reconciled objects has the wrong shape: %w", err)
	}
	r.recordedCalls = map[string]bool{}
	for _, name := range record.Called {
		r.recordedCalls[name] = true
	}
	for _, report := range record.Reports {
		r.memory.Objects = append(r.memory.Objects, &objectMemory{objectReport: report})
	}
}

func (r *reconciler) wasCalled(item *workItem) bool {
	return r.recordedCalls == nil || r.recordedCalls[item.Object]
}

// repeatRecordedFailures is for a hook that leaves outside systems alone in a replay, and so misses their errors.
func (r *reconciler) repeatRecordedFailures(called []*workItem) {
	if r.in.replay == nil || !r.in.askedOffline.Load() {
		return
	}
	for _, item := range called {
		if item.call.err == nil && item.Error != "" {
			item.call.err = errors.New(item.Error)
		}
	}
}
