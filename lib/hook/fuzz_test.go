package hook

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/flant/shell-operator/pkg/hook/config"
	objectpatch "github.com/flant/shell-operator/pkg/kube/object_patch"
	"github.com/tidwall/gjson"
)

// wholeOrNothing reports success, and fails the test for a panic or a failure that left output.
func (o outcome) wholeOrNothing(t *testing.T) bool {
	t.Helper()
	if strings.Contains(o.stderr, "panic at") {
		t.Fatal(o.stderr)
	}
	if o.exit != 0 {
		o.failedWith(t, "")
	}
	return o.exit == 0
}

func FuzzContext(f *testing.F) {
	f.Add(oneWidget)
	f.Add("[" + watchEvent("Added", "a") + "," + watchEvent("Deleted", "a") + "," + group("b") + "]")
	f.Add(`[{"binding":"widgets","type":"Synchronization","objects":[{"object":{"metadata":{"name":"a\u00e9","uid":1,
		"labels":{"example.com/color":"\\(1)"}},"spec":{"size":[-1.5e3,{"a":"\/"}],"parts":[{"name":"x"},7]}}}]}]`)
	f.Fuzz(func(t *testing.T, context string) {
		got := trial{job: resizeAll, context: context}.run(t)
		if !got.wholeOrNothing(t) {
			return
		}
		must(t, json.Unmarshal([]byte(strings.TrimPrefix(context, "\ufeff")), new(json.RawMessage)))
		_, err := objectpatch.ParseOperations([]byte(got.operations))
		must(t, err)
		for line := range strings.Lines(got.operations) {
			const other = `{"metadata":{"uid":"not a uid that any context holds"}}`
			equal(t, applyJQ(t, gjson.Get(line, "jqFilter").Str, other), other)
		}
	})
}

func FuzzValues(f *testing.F) {
	f.Add(`{"m":{"a":{"b":1},"c":[2]}}`, "a", "b")
	f.Add(`{"m":null}`, "a/~.*", "0")
	f.Fuzz(func(t *testing.T, values, parent, key string) {
		got := trial{context: oneWidget, values: values, job: widgetJob(func(_ *Input, out *Output) {
			out.RemoveValue(Field("m", key))
			out.SetValue(Field("m", parent, key), key)
		})}.run(t)
		// The operator writes the values, so it never repeats a key, and they are what it can read back.
		var before map[string]any
		if !got.wholeOrNothing(t) || json.Unmarshal([]byte(values), &before) != nil || encode(before) != values {
			return
		}
		equal(t, lookup(applyValuesPatch(t, values, got.valuesPatch), []string{"m", parent, key}).Str, key)
	})
}

func FuzzSettings(f *testing.F) {
	f.Add("*/5 1-3,7 * * MON", "yes")
	f.Add("@every 1h", "")
	f.Add("TZ=UTC 0 0 0 * * ?", "0")
	f.Fuzz(func(t *testing.T, resync, dryRun string) {
		got := trial{job: resizeAll, args: []string{"--config"}, env: map[string]string{"HOOKSET_RESYNC": resync, "HOOKSET_DRY_RUN": dryRun}}.run(t)
		if got.wholeOrNothing(t) {
			must(t, new(config.HookConfig).LoadAndValidate([]byte(got.stdout)))
		}
	})
}

// No key or value may change what a filter means.
func FuzzJQ(f *testing.F) {
	f.Add("a", "b", "c")
	f.Add(`"] | error #`, `\(env)`, "end")
	f.Add("if", "\u2028\x00", `\`)
	f.Fuzz(func(t *testing.T, key, elementKey, value string) {
		if key == "" || elementKey == "" || !utf8.ValidString(key) || !utf8.ValidString(elementKey) || !utf8.ValidString(value) {
			return
		}
		text, list := Field("text", key), Field("list", key).Each(elementKey)
		watch := Watch{Name: "w", Fields: Fields{text, list}}
		object := func(text string, elements ...string) string {
			items := []map[string]string{}
			for _, element := range elements {
				items = append(items, map[string]string{elementKey: element})
			}
			return encode(map[string]any{
				"metadata": map[string]string{"name": "n" + value, "uid": value}, "text": map[string]string{key: text}, "list": map[string]any{key: items},
			})
		}
		before, changed := object(value, value, value+"x"), object(value+"y", value, value+"x")
		seen := see(t, watch, "filterResult", applyJQ(t, newProjection(watch).jqFilter(), before))
		equal(t, seen.Text(text), value)
		filter := string(guardedJQ(seen, []Change{Set(text, value+"z"), RemoveWhere(list, elementKey, value)}))
		equal(t, applyJQ(t, filter, before), object(value+"z", value+"x"))
		equal(t, applyJQ(t, filter, changed), changed)
	})
}

// Whatever surrounds a credential in a Secret's entry, a recording must not hold it.
func FuzzRecordedSecret(f *testing.F) {
	f.Add("", "")
	f.Add(`{"a":[1,"`, `"]}`)
	f.Add("token: ", "\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		content := before + password + after
		if gjson.Valid(content) && strings.Contains(before+after, ":") && isKeyIn(gjson.Parse(content)) || strings.Contains(before+after, "planted") {
			return // keys stay
		}
		job := Job{Watches: []Watch{secrets}, Run: func(in *Input, out *Output) error {
			for s := range in.Snapshot(secrets) {
				out.Update(s, Set(Field("data", "copy"), base64Of(content)), Set(Field("metadata", "labels", "a"), content))
			}
			return nil
		}}
		context := `[{"binding":"g","snapshots":{"secrets":[{"object":{"metadata":{"name":"s"},"data":{"a":"` + base64Of(content) + `"}}}]}}]`
		got, _ := trial{job: job, context: context}.record(t)
		got.ok(t)
	})
}

func isKeyIn(value gjson.Result) (found bool) {
	if value.IsObject() || value.IsArray() {
		for key, member := range value.ForEach {
			found = found || strings.Contains(key.Str, "lanted") || isKeyIn(member)
		}
	}
	return found
}

func FuzzReview(f *testing.F) {
	ad := mutating(func(m *Mutation) {
		for _, part := range m.Elements(parts) {
			part.Move(Field("name"), Field("id"))
		}
		m.Change(Set(color, "red"), Remove(size))
	})
	f.Add(asked(ad, `"operation":"UPDATE","object":{"spec":{"size":1,"parts":[{"name":"a\u00e9"}]}},"oldObject":{}`, "").context)
	f.Add(converting(widgetVersions, "v1alpha1", "v1", `{"apiVersion":"example.com/v1alpha1","spec":{"size":[1]}}`).context)
	f.Fuzz(func(t *testing.T, context string) {
		got := trial{job: Job{Webhooks: []Webhook{ad, widgetVersions}}, context: context}.run(t)
		if got.wholeOrNothing(t) {
			must(t, json.Unmarshal([]byte(got.response), new(json.RawMessage)))
		}
	})
}
