package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestDecodeEntry(t *testing.T) {
	tooDeep := strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1)
	for content, want := range map[string]string{
		`{"a":1,"b":[true,null]}`: `{"a":1,"b":[true,null]}`,
		`["a"]`:                   `["a"]`,
		"[\"a\"]\r\n":             `["a"]`,
		`[123456789012345678901]`: `[123456789012345678901]`,
		`"abc"`:                   `"abc"`,
		`"{\"a\":1}"`:             `"{\"a\":1}"`,
		`aws`:                     `"aws"`,
		`123`:                     `"123"`,
		`0.12`:                    `"0.12"`,
		`true`:                    `"true"`,
		`null`:                    `"null"`,
		``:                        `""`,
		`{"a":`:                   `"{\"a\":"`,
		`[1] [2]`:                 `"[1] [2]"`,
		tooDeep:                   `"` + tooDeep + `"`,
	} {
		if got, err := json.Marshal(decodeEntry([]byte(content))); err != nil || string(got) != want {
			t.Errorf("%s gives %s (%v), want %s", content, got, err, want)
		}
	}
}

func TestBadDataIsNamedButNotQuoted(t *testing.T) {
	_, err := decodeData(gjson.Parse(`{"aws":"hunter2!"}`))
	if err == nil || !strings.Contains(err.Error(), `"aws"`) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
