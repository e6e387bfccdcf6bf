package operator

import (
	"testing"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

func TestLogLinesBecomeReports(t *testing.T) {
	const failed = `"msg":"` + failedMessage + `","hook":"00002","failedCount":3`
	for line, want := range map[string]Report{
		`{"msg":"Hook executed successfully","hook":"00001","event":"schedule","binding":"b"}`: {Kind: Succeeded, Hook: 1, OnSchedule: true, Binding: "b"},
		`{` + failed + `,"error":"exit status 1: ` + hookFailed + `"}`:                         {Kind: Failed, Hook: 2, Attempt: 3},
		`{` + failed + `,"error":"2 errors occurred:\n\t* first\n\t* second"}`:                 {Kind: Failed, Hook: 2, Attempt: 3, Cause: "first (the first of 2 errors)"},
		`{` + failed + `,"event":"kubernetesValidating","binding":"b","error":"refused"}`:      {Kind: WebhookFailed, Cause: `webhook "b" fails: refused`},
		`{` + failed + `,"event":"kubernetesValidating","error":"` + hookFailed + `"}`:         {},
		`{"msg":"` + reachedMessage + `"}`:                                                     {Kind: Reached},
		`{"msg":"anything else"}`:                                                              {},
		"panic: boom\n":                                                                        {Kind: Ended, Cause: "panic: boom"},
	} {
		if got, isNews := parseLine(line); got != want || isNews != (want != Report{}) {
			t.Errorf("%s gives %+v", line, got)
		}
	}
}

func TestErrorThatQuotesAnObjectIsCutOff(t *testing.T) {
	for start, replacement := range quoting {
		tooltest.Equal(t, withoutContent("Filter object a: "+start+" planted-password"), "Filter object a: "+replacement)
	}
}
