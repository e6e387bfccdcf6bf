package hook

import (
	"testing"

	"github.com/flant/shell-operator/pkg/filter/jq"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"
)

// applyJQ runs a filter as the operator does. Its result has sorted keys.
func applyJQ(t tester, filter, object string) string {
	t.Helper()
	result, err := jq.NewFilter().ApplyFilter(filter, gjson.Parse(object).Value().(map[string]any))
	if err != nil {
		t.Fatalf("filter %s failed: %v", filter, err)
	}
	return string(result)
}

// see returns what a hook sees of an object that a context holds under key.
func see(t tester, watch Watch, key, object string) Object {
	t.Helper()
	file, err := readContext(`[{"binding":"g","snapshots":{"`+watch.Name+`":[{"`+key+`":`+object+`}]}}]`, []Watch{watch})
	must(t, err)
	return Object{file.snapshots[0], file.snapshots[0].rows[0]}
}

func TestFilterNeverFailsAndShowsWhatTheObjectShows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		watch := Watch{Name: "w", Fields: arbitraryFields.Draw(t, "fields")}
		content := rapid.MapOf(commonKey, arbitraryJSON(3)).Draw(t, "object")
		filter := newProjection(watch).jqFilter()
		content["metadata"] = arbitraryJSON(1).Draw(t, "odd metadata")
		applyJQ(t, filter, encode(content))

		content["metadata"] = map[string]string{"name": awkwardText.Draw(t, "name"), "uid": "1"}
		object := encode(content)
		full, filtered := see(t, watch, "object", object), see(t, watch, "filterResult", applyJQ(t, filter, object))
		equal(t, filtered.Ref(), full.Ref())
		for _, field := range watch.Fields {
			equal(t, encode(filtered.Get(field).Value()), encode(full.Get(field).Value()))
		}
		// The guard holds for the object that was seen, and the value arrives as it is.
		value := arbitraryJSON(2).Draw(t, "value")
		updated := applyJQ(t, string(guardedJQ(filtered, []Change{Set(Field("marker", "x"), value)})), object)
		equal(t, encode(gjson.Get(updated, "marker").Value()), encode(map[string]any{"x": value}))
	})
}

func TestFilterLeavesOutAbsentLabels(t *testing.T) {
	const awkward = `a"\(.kind)`
	watch := Watch{Name: "w", SkipUID: true, Fields: Fields{Field("metadata", "labels", awkward), Field("metadata", "labels", "b")}}
	for labels, want := range map[string]string{
		`{` + encode(awkward) + `:"","other":"x"}`: `{` + encode(awkward) + `:""}`, `{"b":false}`: `{"b":false}`, `null`: `{}`, `"text"`: `null`, `[1]`: `null`,
	} {
		got := applyJQ(t, newProjection(watch).jqFilter(), `{"metadata":{"name":"a","labels":`+labels+`}}`)
		equal(t, got, `{"metadata":{"labels":`+want+`,"name":"a"}}`)
	}
}

func TestUpdateChangesOnlyWhatItSaw(t *testing.T) {
	widget := func(uid, labels, spec string) string {
		return `{"metadata":{"labels":{` + labels + `},"name":"a","uid":"` + uid + `"},"spec":` + spec + `}`
	}
	const red, spec = `"example.com/color":"red"`, `{"parts":[{"name":"x","weight":1},{"name":"y","weight":2},{"name":"x"}]}`
	seen := see(t, widgets, "object", widget("1", red, spec))
	filter := string(guardedJQ(seen, []Change{Set(size, 2), Remove(color), RemoveWhere(parts, "name", "x")}))

	const changed = `{"parts":[{"name":"y","weight":2}],"size":2}`
	equal(t, applyJQ(t, filter, widget("1", red, spec)), widget("1", "", changed))
	equal(t, applyJQ(t, filter, widget("1", red+`,"unwatched":"1"`, spec)), widget("1", `"unwatched":"1"`, changed))
	for _, live := range []string{
		widget("2", red, spec),
		widget("1", "", spec),
		widget("1", red, `{"parts":[{"name":"x"},{"name":"y"},{"name":"x"},{"name":"z"}]}`),
		widget("1", red, `"another type"`),
	} {
		equal(t, applyJQ(t, filter, live), live)
	}
}

// A filter that fails would make the operator log the whole object.
func TestUpdateThatDoesNotFitChangesNothing(t *testing.T) {
	const object = `{"metadata":{"name":"a"},"spec":"text"}`
	equal(t, applyJQ(t, string(guardedJQ(see(t, widgets, "object", object), []Change{Set(size, 2)})), object), object)
}

func TestUpdateRefusesAWatchWithoutUIDs(t *testing.T) {
	job := resizeAll
	job.Watches = []Watch{widgets}
	job.Watches[0].SkipUID = true
	trial{job: job, context: oneWidget}.run(t).failedWith(t, "SkipUID")
	equal(t, applyJQ(t, newProjection(Watch{SkipUID: true}).jqFilter(), `{"metadata":{"name":"a","uid":"1"}}`), `{"metadata":{"name":"a"}}`)
}

func TestGuardHoldsForAnIntegerThatTheSnapshotHasRounded(t *testing.T) {
	watch := Watch{Name: "w", Fields: Fields{Field("spec")}}
	seen := see(t, watch, "filterResult", `{"metadata":{"name":"a","uid":"1"},"spec":{"n":1234567890123456800,"small":1}}`)
	seen.snapshot.isRounded = true
	filter := string(guardedJQ(seen, []Change{Set(Field("status"), "written")}))
	for live, want := range map[int64]string{1234567890123456789: "written", 1234567890123466789: ""} {
		object := map[string]any{"metadata": map[string]any{"uid": "1"}, "spec": map[string]any{"n": live, "small": int64(1)}}
		result, err := jq.NewFilter().ApplyFilter(filter, object)
		must(t, err)
		equal(t, gjson.GetBytes(result, "status").Str, want)
	}
}
