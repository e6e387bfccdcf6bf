// +groupName=batch.example.com
// +versionName=v1

// Command cronjob starts Jobs on a schedule, as the operator in kubebuilder's book does.
package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/hookset/hookset/lib/hook"
)

//go:generate go test -run ^TestCRD$ -hooktest.update
//go:embed crd.yaml
var crd string

// CronJob starts a Job at each time of its schedule.
// +kubebuilder:subresource:status
type CronJob struct {
	Spec   spec   `json:"spec"`
	Status status `json:"status"`
}

type spec struct {
	Schedule    string          `json:"schedule"`
	JobTemplate json.RawMessage `json:"jobTemplate"`
	// +kubebuilder:validation:Enum=Allow;Forbid;Replace
	Policy     string  `json:"concurrencyPolicy,omitempty"`
	Suspend    bool    `json:"suspend,omitempty"`
	Deadline   *uint32 `json:"startingDeadlineSeconds,omitempty"`
	Successful *uint32 `json:"successfulJobsHistoryLimit,omitempty"`
	Failed     *uint32 `json:"failedJobsHistoryLimit,omitempty"`
}

type status struct {
	Active []string  `json:"active,omitempty"`
	Last   time.Time `json:"lastScheduleTime,omitzero"`
}

var (
	created  = hook.Field("metadata", "creationTimestamp")
	cronJobs = hook.Watch{Name: "cronjobs", APIVersion: "batch.example.com/v1", Kind: "CronJob", CRD: crd, Fields: append(hook.FieldsOf[CronJob](), created)}.
			WithConditions().WithChildren(hook.Watch{Name: "jobs", APIVersion: "batch/v1", Kind: "Job"})
	webhook = hook.Admission{Name: "cronjobs.batch.example.com", Rules: []hook.Rule{{APIVersion: cronJobs.APIVersion, Kind: cronJobs.Kind}},
		Fields: hook.FieldsOf[CronJob](), Mutate: setDefaults, Validate: validate}
)

func main() {
	hook.Main(hook.Hook{Name: "cronjob", Summary: "Starts Jobs on a schedule.", Setup: func(hook.Settings) (hook.Job, error) {
		return hook.Job{Watches: []hook.Watch{cronJobs}, Webhooks: []hook.Webhook{webhook}, Tick: time.Second, Run: run}, nil
	}})
}

func setDefaults(_ *hook.Input, _ hook.Request, c *hook.Mutation) error {
	for key, value := range map[string]any{"concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1} {
		if field := hook.Field("spec", key); !c.Get(field).Exists() {
			c.Change(hook.Set(field, value))
		}
	}
	return nil
}

func validate(_ *hook.Input, request hook.Request, verdict *hook.Verdict) error {
	if len(request.Object.Name()) > 52 {
		verdict.Deny("the name must have at most 52 characters, since each Job's name adds 11")
	}
	if c, err := hook.Decode[CronJob](request.Object); err != nil {
		verdict.Deny(err.Error())
	} else if _, err := cron.ParseStandard(c.Spec.Schedule); err != nil {
		verdict.Deny("spec.schedule: " + err.Error())
	}
	return nil
}

func run(in *hook.Input, out *hook.Output) error {
	hook.Reconcile(in, out, cronJobs, func(owner hook.Object, out *hook.Output) error { return reconcile(in.Now().UTC(), owner, out) })
	return nil
}

func reconcile(now time.Time, owner hook.Object, out *hook.Output) error {
	c, err := hook.Decode[CronJob](owner)
	if err != nil {
		return err
	}
	schedule, err := cron.ParseStandard(c.Spec.Schedule)
	if err != nil {
		return err
	}
	observed, wanted := survey(c, owner.Name(), hook.Children(out, owner))
	var due time.Time
	next := schedule.Next(slices.MaxFunc([]time.Time{observed.Last, owner.Get(created).Time()}, time.Time.Compare))
	for ; !next.IsZero() && !next.After(now); next = schedule.Next(next) {
		due = next // of several missed times, the last counts
	}
	if !next.IsZero() && !c.Spec.Suspend {
		out.RunAt(next)
	}
	isLate := c.Spec.Deadline != nil && now.Sub(due) > time.Duration(*c.Spec.Deadline)*time.Second
	starts := !due.IsZero() && !isLate && !c.Spec.Suspend && (c.Spec.Policy != "Forbid" || len(observed.Active) == 0)
	if starts {
		wanted = append(wanted, fmt.Sprint(owner.Name(), "-", due.Unix()))
	}
	if !starts || c.Spec.Policy != "Replace" {
		wanted = append(wanted, observed.Active...)
	}
	template := owner.Get(hook.Field("spec", "jobTemplate"))
	jobs := make([]any, len(wanted))
	for i, name := range wanted {
		metadata := map[string]any{"name": name, "labels": template.Get("metadata.labels"), "annotations": template.Get("metadata.annotations")}
		jobs[i] = hook.Once(map[string]any{"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": template.Get("spec")})
	}
	out.SetCondition(owner, hook.Own(out, owner, jobs...))
	out.SetStatus(owner, observed)
	return nil
}

// survey also returns the finished Jobs that stay. One that the status does not show yet must stay, or it would run again.
func survey(c CronJob, name string, jobs []hook.Object) (observed status, history []string) {
	observed.Last = c.Status.Last
	limits, counts := map[string]*uint32{"Complete": c.Spec.Successful, "Failed": c.Spec.Failed}, map[string]uint32{}
	for _, job := range slices.Backward(jobs) {
		seconds, _ := strconv.ParseInt(strings.TrimPrefix(job.Name(), name+"-"), 10, 64)
		at := time.Unix(seconds, 0).UTC()
		observed.Last = slices.MaxFunc([]time.Time{observed.Last, at}, time.Time.Compare)
		holding := job.Get(hook.Field("status", "conditions")).Get(`#(status=="True")#.type`)
		outcome := holding.Get(`#(=="Complete")`).Str + holding.Get(`#(=="Failed")`).Str
		counts[outcome]++
		if outcome == "" {
			observed.Active = append(observed.Active, job.Name())
		} else if limits[outcome] == nil || counts[outcome] <= *limits[outcome] || at.After(c.Status.Last) {
			history = append(history, job.Name())
		}
	}
	return observed, history
}
