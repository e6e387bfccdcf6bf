package supervisor

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hookset/hookset/lib/internal/tooltest"
)

func TestStockLogBecomesReports(t *testing.T) {
	const failed = `"msg":"Hook failed. Will retry after delay.","hook":"00002","failedCount":3`
	for line, want := range map[string]Report{
		`{"msg":"Hook executed successfully","hook":"00001","event":"schedule","binding":"b"}`:     {Kind: Succeeded, Hook: 1, OnSchedule: true, Binding: "b"},
		`{` + failed + `,"event":"kubernetes","error":"exit status 1: ` + hookFailed + `"}`:        {Kind: Failed, Hook: 2, Attempt: 3},
		`{` + failed + `,"event":"onStartup","error":"2 errors occurred:\n\t* first\n\t* second"}`: {Kind: Failed, Hook: 2, Attempt: 3, Cause: "first (the first of 2 errors)"},
		`{` + failed + `,"event":"kubernetesValidating","binding":"b","error":"refused"}`:          {Kind: WebhookFailed, Cause: `webhook "b" fails: refused`},
		`{` + failed + `,"event":"kubernetesValidating","error":"` + hookFailed + `"}`:             {Kind: Ended, Cause: "no reason was given"},
		`{"msg":"anything else"}`: {Kind: Ended, Cause: "no reason was given"},
	} {
		var printed strings.Builder
		_, err := stockLog{&reporter{out: json.NewEncoder(&printed)}}.Write([]byte(line))
		tooltest.Must(t, err)
		if got := firstReport(printed.String()); got != want {
			t.Errorf("%s gives %+v, want %+v", line, got, want)
		}
	}
}

func firstReport(printed string) Report {
	reports := make(chan Report, 10)
	new(Operator).read(strings.NewReader(printed), reports)
	return <-reports
}

func TestPanicIsTheCauseOfTheEnd(t *testing.T) {
	tooltest.Equal(t, firstReport("{\"kind\":\"Node\"}\npanic: boom\n\ngoroutine 1\n").Cause, "panic: boom")
}

func TestErrorThatQuotesAnObjectIsCutOff(t *testing.T) {
	for start, replacement := range quoting {
		tooltest.Equal(t, WithoutContent("Filter object a: "+start+" planted-password"), "Filter object a: "+replacement)
	}
}
