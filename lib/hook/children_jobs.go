package hook

import (
	"cmp"
	"encoding/json"
	"maps"
	"strconv"

	"github.com/hookset/hookset/lib/internal/core/backoff"
	"github.com/hookset/hookset/lib/internal/core/overlay"
)

// An expired Job looks like one that has never run. So a Job gets its ttlSecondsAfterFinished only
// after a snapshot has shown that its owner has noted its end.

const ttlKey = "ttlSecondsAfterFinished"

// finishedJobs is an owner's annotation.
type finishedJobs struct {
	Owner string `json:"owner"`
	// Jobs has each by its namespace and name.
	Jobs map[string]finishedJob `json:"jobs"`
}

type finishedJob struct {
	// Template is a digest. A Job with another template is another piece of work.
	Template string `json:"template"`
	// Outcome is the type of the Job's final condition: Complete or Failed.
	Outcome string `json:"outcome"`
}

func finishedField() Path { return Field("metadata", "annotations", finishedAnnotation) }

func isJob(apiVersion, kind string) bool { return apiVersion == "batch/v1" && kind == "Job" }

func jobKey(ref Ref) string { return ref.Namespace + "/" + ref.Name }

// notedJobs is empty for an owner without Jobs. So it is for one that was created as a copy of another.
func (p parent) notedJobs() map[string]finishedJob {
	var noted finishedJobs
	if p.uid == "" || p.object.snapshot.slot(finishedField()) < 0 {
		return nil
	}
	if json.Unmarshal([]byte(p.object.Get(finishedField()).Str), &noted) != nil || noted.Owner != p.ref.String() {
		return nil
	}
	return noted.Jobs
}

// holdExpiry returns the zero value unless the manifest is a Job that expires. It has no Outcome until that is noted.
func (r *reconciliation) holdExpiry(m *manifest) finishedJob {
	spec, _ := m.content["spec"].(map[string]any)
	if !isJob(m.ref.APIVersion, m.ref.Kind) || spec[ttlKey] == nil || r.out.in.replay.isOfEarlierRelease() {
		return finishedJob{}
	}
	job := finishedJob{Template: strconv.FormatUint(backoff.Sum(0, encode(spec["template"])), 16)}
	if m.isOnce {
		job.Template = "once"
	}
	if noted := r.noted[jobKey(m.ref)]; noted.Template == job.Template {
		r.finished[jobKey(m.ref)] = noted
		return noted
	}
	overlay.Remove(m.content, "spec", ttlKey)
	return job
}

// letExpire is the one change to a child that is created once.
func (r *reconciliation) letExpire(child Object, m manifest) {
	spec, _ := m.content["spec"].(map[string]any)
	if isJob(m.ref.APIVersion, m.ref.Kind) && spec[ttlKey] != nil && !child.Get(Field("spec")).Get(ttlKey).Exists() {
		r.out.Update(child, Set(Field("spec", ttlKey), spec[ttlKey]))
	}
}

// noteOutcome takes a child that is as wanted.
func (r *reconciliation) noteOutcome(child Object, job finishedJob) {
	for _, outcome := range []string{"Complete", "Failed"} {
		if job.Template != "" && isTrue(child, outcome) {
			r.finished[jobKey(child.Ref())] = finishedJob{job.Template, outcome}
		}
	}
}

func (r *reconciliation) checkExpired(ref Ref, job finishedJob) {
	if job.Outcome != "Complete" {
		r.failed = cmp.Or(r.failed, ref.String()+" has failed")
	}
}

// noteFinishedJobs also forgets the Jobs that are no longer wanted.
func (r *reconciliation) noteFinishedJobs() {
	switch {
	case r.owner.uid == "" || maps.Equal(r.noted, r.finished):
	case len(r.finished) == 0:
		r.out.Update(r.owner.object, Remove(finishedField()))
	default:
		r.out.Update(r.owner.object, Set(finishedField(), encode(finishedJobs{r.owner.ref.String(), r.finished})))
	}
}
