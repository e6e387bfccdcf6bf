package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookset/hookset/lib/hooktest"
)

const backup = "CronJob default/backup"

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func cronJob(name, spec string) string {
	return `{apiVersion: batch.example.com/v1, kind: CronJob, metadata: {name: ` + name + `, namespace: default}, spec: {` + spec + `,
  jobTemplate: {metadata: {labels: {app: backup}}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: busybox}]}}}}}}`
}

func jobName(minute int) string {
	return fmt.Sprint("backup-", noon.Add(time.Duration(minute)*time.Minute).Unix())
}

func minutes(count int) hooktest.Step {
	return hooktest.Step{Advance: time.Duration(count) * time.Minute}
}

// finish does what the Job controller would.
func finish(minute int, outcome string) hooktest.Step {
	return hooktest.Step{Apply: fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, namespace: default},
  status: {startTime: "2030-01-01T12:00:00Z", conditions: [{type: %s, status: "True"}]}}`, jobName(minute), outcome)}
}

// everyMinute creates the CronJob at noon, in step 1.
func everyMinute(t *testing.T, spec string, then ...hooktest.Step) hooktest.Result {
	t.Parallel()
	first := hooktest.Step{Apply: cronJob("backup", `schedule: "* * * * *"`+spec)}
	return hooktest.Scenario{Now: noon, Then: append([]hooktest.Step{first}, then...)}.Run(t)
}

// expectJobs takes the minutes after noon for which a Job exists.
func expectJobs(t *testing.T, result hooktest.Result, want ...int) {
	t.Helper()
	var got []int
	for minute := range 100 {
		if result.Object("Job default/" + jobName(minute)).Exists() {
			got = append(got, minute)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("there are Jobs for the minutes %v, want %v", got, want)
	}
}

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestCRD(t *testing.T) { hooktest.CRD(t, "CronJob", "crd.yaml") }

func TestScheduleAndStatus(t *testing.T) {
	result := everyMinute(t, "", minutes(1), minutes(5), finish(1, "Complete"), hooktest.Step{Restart: true})
	expectJobs(t, result.After(1))
	expect(t, result.After(1).RunAt(), "2030-01-01 12:01:00 +0000 UTC")
	expectJobs(t, result.After(2), 1)
	expect(t, result.Object("Job default/"+jobName(1)).Get("[metadata.labels.app,spec.template.spec.restartPolicy]"), `["backup","Never"]`)
	expectJobs(t, result.After(3), 1, 6)
	expect(t, result.After(3).Object(backup).Get("status.active.#"), "2")
	expect(t, result.Object(backup).Get("status.[active,lastScheduleTime]"), `[["`+jobName(6)+`"],"2030-01-01T12:06:00Z"]`)
	expect(t, result.After(5).Operations(), "[]")
}

func TestHistoryLimits(t *testing.T) {
	var steps []hooktest.Step
	for i, outcome := range []string{"Failed", "Complete", "Complete", "Failed", "Complete", "Complete"} {
		steps = append(steps, minutes(1), finish(i+1, outcome))
	}
	expectJobs(t, everyMinute(t, "", steps...), 3, 4, 5, 6)
}

func TestAJobRunsOnceThoughNoHistoryIsKeptAndTheStatusIsRefused(t *testing.T) {
	start, end := minutes(1), finish(1, "Complete")
	start.Refuse = []string{backup}
	end.Refuse = []string{backup}
	result := everyMinute(t, ", successfulJobsHistoryLimit: 0", start, end, hooktest.Step{Advance: 30 * time.Second})
	expectJobs(t, result.After(3), 1)
	expectJobs(t, result)
	expect(t, strings.Count(fmt.Sprint(result.Operations()), "CreateIfNotExists"), "1")
}

func TestForbidWaitsForTheActiveJob(t *testing.T) {
	result := everyMinute(t, ", concurrencyPolicy: Forbid", minutes(1), minutes(2), finish(1, "Complete"))
	expectJobs(t, result.After(3), 1)
	expectJobs(t, result, 1, 3)
}

func TestReplaceDeletesTheActiveJob(t *testing.T) {
	expectJobs(t, everyMinute(t, ", concurrencyPolicy: Replace", minutes(1), minutes(1)), 2)
}

func TestSuspendAndDeadline(t *testing.T) {
	resume := hooktest.Step{Apply: cronJob("backup", `schedule: "* * * * *", suspend: false, startingDeadlineSeconds: 10`)}
	result := everyMinute(t, ", suspend: true", hooktest.Step{Advance: 90 * time.Second}, resume, hooktest.Step{Advance: 30 * time.Second})
	expectJobs(t, result.After(3))
	expectJobs(t, result, 2)
}

func TestAnEditLeavesEarlierJobsAlone(t *testing.T) {
	edit := hooktest.Step{Apply: strings.Replace(cronJob("backup", `schedule: "* * * * *"`), "busybox", "alpine", 1)}
	result := everyMinute(t, "", minutes(1), edit, minutes(1))
	expect(t, result.Object("Job default/"+jobName(1)).Get("spec.template.spec.containers.0.image"), "busybox")
	expect(t, result.Object("Job default/"+jobName(2)).Get("spec.template.spec.containers.0.image"), "alpine")
}

func TestWebhooks(t *testing.T) {
	result := everyMinute(t, ", failedJobsHistoryLimit: 0",
		hooktest.Step{Apply: cronJob("typo", `schedule: "* * * *"`)},
		hooktest.Step{Apply: cronJob(strings.Repeat("a", 53), `schedule: "@daily"`)},
		hooktest.Step{Apply: cronJob("negative", `schedule: "@daily", failedJobsHistoryLimit: -1`)},
		hooktest.Step{Apply: cronJob("never", `schedule: "0 0 30 2 *"`)})
	expect(t, result.Object(backup).Get("spec.[concurrencyPolicy,suspend,successfulJobsHistoryLimit,failedJobsHistoryLimit]"), `["Allow",false,3,0]`)
	expect(t, result.After(2).Denials(), "[CronJob default/typo: spec.schedule: expected exactly 5 fields, found 4: [* * * *]]")
	expect(t, len(result.Denials()), "3")
	expect(t, result.Object("CronJob default/never").Get("status.conditions.0.status"), "True")
}

// The parser panics at a time zone with nothing after it. Such an object may be older than the webhook.
func TestAScheduleThatPanicsStopsNoOther(t *testing.T) {
	result, err := hooktest.Scenario{Now: noon, Objects: cronJob("a", `schedule: "TZ=UTC"`) + "\n---\n" + cronJob("backup", `schedule: "* * * * *"`)}.Try(t)
	if err == nil || !strings.Contains(err.Error(), "CronJob default/a: panic at") {
		t.Errorf("got the error %v", err)
	}
	expect(t, result.Object("CronJob default/a").Get("status.conditions.0.reason"), "ReconcileFailed")
	expect(t, result.Object(backup).Get("status.conditions.0.status"), "True")
}
