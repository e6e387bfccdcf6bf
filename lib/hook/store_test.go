package hook

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"
)

// A store holds objects as JSON, by names such as "Widget a". It filters and patches them with the operator's jq.
type store struct {
	t       tester
	job     Job
	env     map[string]string
	objects map[string]string
	uids    int
	// dir outlasts a run if it is set; see onClock.
	dir string
	now time.Time
	// last is the outcome of the latest run.
	last outcome
}

func newStore(t tester, job Job, objects ...string) *store {
	s := &store{t: t, job: job, objects: map[string]string{}}
	for _, object := range objects {
		s.add(s.json(object))
	}
	return s
}

func (s *store) json(text string) string {
	converted, err := yaml.YAMLToJSON([]byte(text))
	must(s.t, err)
	return string(converted)
}

func (s *store) add(object string) string {
	s.uids++
	name := gjson.Get(object, "kind").Str + " " + gjson.Get(object, "metadata.name").Str
	s.objects[name] = applyJQ(s.t, fmt.Sprintf(`.metadata.uid //= "uid-%d"`, s.uids), object)
	return name
}

func (s *store) edit(name, filter string) { s.objects[name] = applyJQ(s.t, filter, s.objects[name]) }

func (s *store) get(name, path string) string { return gjson.Get(s.objects[name], path).String() }

func (s *store) context() string {
	config := trial{job: s.job, env: s.env, args: []string{"--config"}}.run(s.t).ok(s.t).stdout
	snapshots := map[string][]map[string]json.RawMessage{}
	for _, binding := range gjson.Get(config, "kubernetes").Array() {
		items := []map[string]json.RawMessage{}
		for _, name := range slices.Sorted(maps.Keys(s.objects)) {
			if strings.HasPrefix(name, binding.Get("kind").Str+" ") {
				items = append(items, map[string]json.RawMessage{"filterResult": json.RawMessage(applyJQ(s.t, binding.Get("jqFilter").Str, s.objects[name]))})
			}
		}
		snapshots[binding.Get("name").Str] = items
	}
	return `[{"binding":"sample","type":"Group","snapshots":` + encode(snapshots) + `}]`
}

func (s *store) try() outcome {
	s.last = trial{job: s.job, env: s.env, dir: s.dir, context: s.context()}.run(s.t)
	return s.last
}

// run makes one run, calls each of meanwhile, applies the operations, and lists them.
func (s *store) run(meanwhile ...func()) string {
	s.t.Helper()
	operations := s.try().ok(s.t).operations
	for _, change := range meanwhile {
		change()
	}
	var done []string
	gjson.ForEachLine(operations, func(operation gjson.Result) bool {
		if operation.Exists() {
			done = append(done, operation.Get("operation").Str+" "+s.apply(operation))
		}
		return true
	})
	return strings.Join(done, ", ")
}

func (s *store) apply(operation gjson.Result) (name string) {
	if object := operation.Get("object"); object.Exists() {
		return s.add(object.Raw)
	}
	name = operation.Get("kind").Str + " " + operation.Get("name").Str
	if filter := operation.Get("jqFilter"); filter.Exists() {
		s.edit(name, filter.Str)
	} else {
		delete(s.objects, name)
	}
	return strings.TrimSuffix(name+" "+operation.Get("subresource").Str, " ")
}
