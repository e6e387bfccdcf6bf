package hook

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flant/shell-operator/pkg/hook/config"
	"github.com/flant/shell-operator/pkg/webhook/admission"
	"github.com/tidwall/gjson"
)

var widgetRules = []Rule{{APIVersion: "example.com/v1", Kind: "Widget"}}

func validating(validate func(*Input, Request, *Verdict)) Admission {
	return Admission{Name: "example.com", Rules: widgetRules, Fields: Fields{size, parts}, Validate: func(in *Input, r Request, v *Verdict) error {
		validate(in, r, v)
		return nil
	}}
}

func mutating(mutate func(*Mutation)) Admission {
	return Admission{Name: "example.com", Rules: widgetRules, Mutate: func(_ *Input, _ Request, m *Mutation) error {
		mutate(m)
		return nil
	}}
}

const smallWidget = `"operation":"CREATE","name":"a","object":{"metadata":{"name":"a"},"spec":{"size":1}}`

// asked sends an Admission's one function the members of a request. more are further members of the context.
func asked(ad Admission, request, more string) trial {
	binding := `"binding":"validate.example.com","type":"Validating"`
	if ad.Validate == nil {
		binding = `"binding":"mutate.example.com","type":"Mutating"`
	}
	return trial{job: Job{Webhooks: []Webhook{ad}}, context: `[{` + binding + `,"review":{"request":{` + request + `}}` + more + `}]`}
}

// answer reads the response with the operator's parser, and writes it as the operator logs it.
func (o outcome) answer(t tester) string {
	t.Helper()
	response, err := admission.ResponseFromBytes([]byte(o.ok(t).response))
	must(t, err)
	return strings.TrimSuffix(strings.TrimPrefix(response.Dump(), "AdmissionResponse("), ")")
}

func loadedConfig(t *testing.T, job Job, env map[string]string) config.HookConfig {
	t.Helper()
	var loaded config.HookConfig
	must(t, loaded.LoadAndValidate([]byte(trial{job: job, env: env, args: []string{"--config"}}.run(t).ok(t).stdout)))
	return loaded
}

func jsonOf(t tester, value any) string {
	encoded, err := json.Marshal(value)
	must(t, err)
	return string(encoded)
}

func TestAdmissionConfig(t *testing.T) {
	ad := validating(nil)
	ad.Mutate = mutating(nil).Mutate
	ad.Rules = []Rule{
		{APIVersion: "networking.k8s.io/v1", Kind: "Ingress"},
		{APIVersion: "v1", Kind: "Pod", Subresource: "exec", Operations: []Operation{OpConnect}},
		{APIVersion: "example.com/v1", Kind: "Mouse", Resource: "mice", Operations: []Operation{OpDelete, OpCreate}},
	}
	ad.LabelSelector = []LabelRule{{Key: "checked", Operator: "Exists"}}
	ad.Timeout = 3 * time.Second
	loaded := loadedConfig(t, Job{Webhooks: []Webhook{ad}, Writes: []Permission{widgets.Permit("create")}}, map[string]string{"SHELL_OPERATOR_NAMESPACE": "ops"})
	equal(t, len(loaded.Schedules), 0)
	const parts = `[name,rules.#.[apiGroups.0,resources.0,operations],failurePolicy,sideEffects,timeoutSeconds,objectSelector.*.0.key,namespaceSelector.*.0.[operator,values]]`
	equal(t, gjson.Get(jsonOf(t, loaded.KubernetesValidating[0].Webhook.ValidatingWebhook), parts).Raw, `["validate.example.com",`+
		`[["networking.k8s.io","ingresses",["CREATE","UPDATE"]],["","pods/exec",["CONNECT"]],["example.com","mice",["CREATE","DELETE"]]],`+
		`"Fail","NoneOnDryRun",3,"checked",["NotIn",["kube-system","ops"]]]`)
	equal(t, gjson.Get(jsonOf(t, loaded.KubernetesMutating[0].Webhook.MutatingWebhook), parts).Raw, `["mutate.example.com",`+
		`[["networking.k8s.io","ingresses",["CREATE","UPDATE"]],["example.com","mice",["CREATE"]]],`+
		`"Fail","None",3,"checked",["NotIn",["kube-system","ops"]]]`)

	registered := func(edit func(*Admission), env map[string]string, path string) string {
		ad := validating(nil)
		edit(&ad)
		return gjson.Get(jsonOf(t, loadedConfig(t, Job{Webhooks: []Webhook{ad}}, env).KubernetesValidating[0].Webhook.ValidatingWebhook), path).Raw
	}
	equal(t, registered(func(ad *Admission) { ad.AllNamespaces = true }, nil, "namespaceSelector"), "")
	equal(t, registered(func(ad *Admission) { ad.Namespaces = []string{"kube-system"} }, nil, "namespaceSelector.*.#.[operator,values]"), `[["In",["kube-system"]]]`)
	equal(t, registered(func(ad *Admission) { ad.FailOpen = true }, nil, "failurePolicy"), `"Ignore"`)
	equal(t, registered(func(*Admission) {}, map[string]string{"HOOKSET_DRY_RUN": "true"}, "failurePolicy"), `"Ignore"`)
	equal(t, registered(func(ad *Admission) { ad.Snapshots = []Watch{widgets} }, nil, "sideEffects"), `"None"`)
	equal(t, registered(func(ad *Admission) { ad.Snapshots = []Watch{widgets.WithEvents()} }, nil, "sideEffects"), `"NoneOnDryRun"`)
}

func TestBadWebhooksStopTheConfig(t *testing.T) {
	config := func(job Job) outcome { return trial{job: job, args: []string{"--config"}}.run(t) }
	for cause, edit := range map[string]func(*Admission){
		"must be a domain":         func(ad *Admission) { ad.Name = "images" },
		"in lower case":            func(ad *Admission) { ad.Name = "Images.example.com" },
		"needs Mutate or Validate": func(ad *Admission) { ad.Validate = nil },
		"no Rules":                 func(ad *Admission) { ad.Rules = nil },
		"one Kind":                 func(ad *Admission) { ad.Rules = []Rule{{APIVersion: "v1", Kind: "*"}} },
		`operation "create"`: func(ad *Admission) {
			ad.Rules = []Rule{{APIVersion: "v1", Kind: "Pod", Operations: []Operation{"create"}}}
		},
		"whole seconds":            func(ad *Admission) { ad.Timeout = 5 },
		"from 1 to 30":             func(ad *Admission) { ad.Timeout = time.Minute },
		"label rule":               func(ad *Admission) { ad.NamespaceSelector = []LabelRule{{Key: "a", Operator: "In"}} },
		"both Namespaces":          func(ad *Admission) { ad.Namespaces, ad.AllNamespaces = []string{"a"}, true },
		"an APIVersion and a Kind": func(ad *Admission) { ad.Snapshots = []Watch{{Name: "a"}} },
		"no rule for OpCreate or": func(ad *Admission) {
			ad.Mutate = mutating(nil).Mutate
			ad.Rules = []Rule{{APIVersion: "v1", Kind: "Pod", Operations: []Operation{OpDelete}}}
		},
	} {
		ad := validating(nil)
		edit(&ad)
		config(Job{Webhooks: []Webhook{ad}}).failedWith(t, cause)
	}
	dotted, hyphened := validating(nil), validating(nil)
	dotted.Name = "a.b.example.com"
	hyphened.Name = "a--b.example.com"
	config(Job{Webhooks: []Webhook{dotted, hyphened}}).failedWith(t, "only in dots and hyphens")
	config(Job{Webhooks: []Webhook{dotted}, Watches: []Watch{widgets}}).failedWith(t, "no Run")
	trial{job: Job{Webhooks: []Webhook{dotted}}, args: []string{"--config"}, env: map[string]string{"HOOKSET_OPERATOR": "addon-operator"}}.
		run(t).failedWith(t, "addon-operator never calls")
}

func TestValidateSeesTheRequest(t *testing.T) {
	echo := validating(func(_ *Input, r Request, v *Verdict) {
		v.Warn(fmt.Sprintln(r.Operation, r.Namespace, r.Name, r.Subresource, r.User, r.DryRun, r.Object.Ref(), r.Object.Get(size).Raw, r.OldObject.Get(size).Raw))
	})
	for request, want := range map[string]string{
		`"operation":"UPDATE","namespace":"n","name":"a","subResource":"status","dryRun":true,"userInfo":{"username":"ann","groups":["x","y"]},
		"kind":{"group":"example.com","version":"v2","kind":"Gadget"},"object":{"metadata":{"name":"a","namespace":"n"},"spec":{"size":9007199254740993}},
		"oldObject":{"spec":{"size":1}}`: "UPDATE n a status {ann [x y]} true Gadget n/a 9007199254740993 1",
		`"operation":"CREATE","object":{"metadata":{"generateName":"a-"},"spec":{"size":2}},"oldObject":null`: "CREATE { []} false Widget 2",
		`"operation":"DELETE","name":"a","object":null,"oldObject":{"spec":{"size":3}}`:                       "DELETE a { []} false Widget 3",
	} {
		equal(t, asked(echo, request, "").run(t).answer(t), "allowed=true,warn="+want)
	}
}

func TestADenialExitsWithZeroAndKeepsItsText(t *testing.T) {
	got := asked(validating(func(_ *Input, _ Request, v *Verdict) {
		v.Deny(`too "big" \ 100%`)
		v.Deny("")
		v.Warn("two\nlines\x1b")
		v.Warn(" ")
	}), smallWidget, "").run(t)
	equal(t, got.answer(t), `allowed=false,msg=too "big" \ 100%; no reason is given,warn=two lines`)
}

func TestOnlyAnAllowedRequestHasSideEffects(t *testing.T) {
	try := func(denies bool, request string, env map[string]string) outcome {
		tr := asked(validating(func(_ *Input, _ Request, v *Verdict) {
			v.Output.DeleteInBackground(Ref{"v1", "ConfigMap", "n", "c"})
			if denies {
				v.Deny("no")
			}
		}), request, "")
		tr.job.Run = resizeAll.Run
		tr.env = env
		got := tr.run(t).ok(t)
		equal(t, got.metrics, "") // not even an expire
		return got
	}
	equal(t, gjson.Get(try(false, smallWidget, nil).operations, "name").Str, "c")
	equal(t, try(true, smallWidget, nil).operations, "")
	equal(t, try(false, smallWidget+`,"dryRun":true`, nil).operations, "")
	for _, denies := range []bool{false, true} {
		equal(t, try(denies, smallWidget, map[string]string{"HOOKSET_DRY_RUN": "true"}).operations, "")
	}
}

func TestMisuseOfAVerdictFailsTheRun(t *testing.T) {
	for cause, validate := range map[string]func(*Input, Request, *Verdict){
		"cannot report a gauge":       func(_ *Input, _ Request, v *Verdict) { v.Output.Gauge("a", 1, nil) },
		"cannot be updated":           func(_ *Input, r Request, v *Verdict) { v.Output.Update(r.Object, Set(size, 2)) },
		"not listed in the Fields":    func(_ *Input, r Request, _ *Verdict) { r.Object.Text(color) },
		"the webhook's Snapshots, or": func(in *Input, _ Request, _ *Verdict) { in.Snapshot(widgets) },
	} {
		tr := asked(validating(validate), smallWidget, "")
		tr.job.Watches = resizeAll.Watches
		tr.job.Run = resizeAll.Run
		tr.run(t).failedWith(t, cause)
	}
}

func TestAFailureRefusesUnlessTheWebhookFailsOpen(t *testing.T) {
	for _, fail := range []func() error{func() error { return errors.New("broken") }, func() error { panic("broken") }} {
		ad := validating(nil)
		ad.Validate = func(_ *Input, _ Request, v *Verdict) error {
			v.Output.DeleteInBackground(Ref{"v1", "ConfigMap", "n", "c"})
			v.Deny("half done")
			return fail()
		}
		asked(ad, smallWidget, "").run(t).failedWith(t, "broken")

		dry := asked(ad, smallWidget, "")
		dry.env = map[string]string{"HOOKSET_DRY_RUN": "true"}
		ad.FailOpen = true
		for _, tr := range []trial{asked(ad, smallWidget, ""), dry} {
			got := tr.run(t)
			equal(t, got.answer(t), "allowed=true,warn=validate.example.com was skipped: it has failed, and the operator's log has the cause")
			equal(t, got.operations, "")
			equal(t, gjson.Get(got.stdout, "level").Str, "ERROR")
		}
	}
}

func TestAnUnreadableRequestPassesOnlyIfTheWebhookFailsOpen(t *testing.T) {
	deep := `"operation":"CREATE","object":{"spec":` + strings.Repeat("[", 2000) + strings.Repeat("]", 2000) + `}`
	for _, ad := range []Admission{validating(nil), mutating(nil)} {
		asked(ad, deep, "").run(t).failedWith(t, "1000")
		ad.FailOpen = true
		contains(t, asked(ad, deep, "").run(t).answer(t), "allowed=true,warn=")
	}
}

func TestDryRunWarnsAndDoesNotMutate(t *testing.T) {
	dry := func(ad Admission) outcome {
		tr := asked(ad, smallWidget, "")
		tr.env = map[string]string{"HOOKSET_DRY_RUN": "true"}
		return tr.run(t)
	}
	equal(t, dry(validating(func(_ *Input, _ Request, v *Verdict) { v.Deny("too small") })).answer(t),
		"allowed=true,warn=dry run: validate.example.com would deny this request: too small")
	got := dry(mutating(func(m *Mutation) { m.Change(Set(size, 77)) }))
	equal(t, got.answer(t), "allowed=true")
	equal(t, gjson.Get(got.stdout, "[msg,object,fields]").Raw, `["dry run: would mutate an object","Widget a",["/spec/size"]]`)
}

func TestAnUnfilledSnapshotIsNotAnEmptyOne(t *testing.T) {
	ad := validating(func(in *Input, r Request, v *Verdict) {
		if r.Name == "a" {
			v.Warn(fmt.Sprint(len(slices.Collect(in.Snapshot(widgets)))))
		}
	})
	ad.Snapshots = []Watch{widgets}
	const starting = `,"snapshots":{"operator-started":[],"widgets":[]}`
	const cause = "the operator is still starting, and has not listed the objects that this webhook needs"
	equal(t, asked(ad, smallWidget, starting).run(t).answer(t), "allowed=false,msg="+cause+"; try again")
	equal(t, asked(ad, smallWidget+`,"name":"reads-nothing"`, starting).run(t).answer(t), "allowed=true")
	started := `,"snapshots":{"operator-started":[{"filterResult":{"metadata":{"name":"kube-system"}}}],"widgets":[]}`
	equal(t, asked(ad, smallWidget, started).run(t).answer(t), "allowed=true,warn=0")
	ad.FailOpen = true
	equal(t, asked(ad, smallWidget, starting).run(t).answer(t), "allowed=true,warn=validate.example.com was skipped: "+cause)

	ad.Snapshots = append(ad.Snapshots, secrets)
	job := resizeAll
	job.Webhooks = []Webhook{ad}
	loaded := loadedConfig(t, job, nil)
	var bindings []string
	for _, b := range loaded.OnKubernetesEvents {
		bindings = append(bindings, fmt.Sprint(b.BindingName, len(b.Monitor.EventTypes), b.ExecuteHookOnSynchronization))
	}
	equal(t, strings.Join(bindings, ", "), "widgets3 true, secrets0 false, operator-started0 false")
	equal(t, fmt.Sprint(loaded.KubernetesValidating[0].IncludeSnapshotsFrom), "[operator-started widgets secrets]")
	equal(t, fmt.Sprint(loaded.Schedules[0].IncludeSnapshotsFrom), "[widgets]")
}

func TestABadReviewNeverReachesRunOrAFunction(t *testing.T) {
	job := widgetJob(func(*Input, *Output) { t.Error("Run was called") })
	job.Webhooks = []Webhook{validating(func(*Input, Request, *Verdict) { t.Error("Validate was called") })}
	const own = `{"binding":"validate.example.com","type":"Validating"`
	for context, cause := range map[string]string{
		`[{"binding":"other.example.com","type":"Validating","review":{"request":{` + smallWidget + `}}}]`: "one of this hook's webhooks",
		`[` + own + `,"review":{"request":{` + smallWidget + `}}},{"binding":"resync"}]`:                   "one request",
		`[` + own + `}]`: `must have a "review"`,
		`[` + own + `,"review":{"request":{"operation":"create","object":{}}}}]`: "must be CREATE",
		`[` + own + `,"review":{"request":{"operation":"UPDATE","object":7}}}]`:  `must have an "object"`,
		`[` + own + `,"review":{"request":{"operation":"CREATE","object":{"spe`:  "cut off",
	} {
		trial{job: job, context: context}.run(t).failedWith(t, cause)
	}
	trial{job: Job{Webhooks: job.Webhooks}, context: oneWidget}.run(t).failedWith(t, "only webhooks")
}

var plantedSecret = `"operation":"UPDATE","name":"s","kind":{"version":"v1","kind":"Secret"},
	"userInfo":{"username":"ann","extra":{"id":["planted-extra"]}},"oldObject":{"data":{"old":"` + base64Of("planted-before") + `"}},
	"object":{"metadata":{"name":"s","annotations":{"copy":"planted-copy"},"labels":{"unread":"planted-label"}},"data":{"key":"` + base64Of(password) + `"}}`

func TestCredentialsStayOutOfAnswersAndRecordings(t *testing.T) {
	quoting := validating(func(_ *Input, r Request, v *Verdict) {
		v.Deny("weak: " + password)
		v.Warn("was " + r.OldObject.Get(secretData).Get("old").Str)
	})
	quoting.Fields = Fields{secretData}
	got, recorded := asked(quoting, plantedSecret, "").record(t)
	equal(t, got.answer(t), "allowed=false,msg=weak: ***,warn=was ***")
	equal(t, recorded.Get("[formatVersion,context.0.review.request.userInfo.username,outputs.response.message]").Raw, `[4,"ann","weak: ***"]`)

	quoting.Validate = func(*Input, Request, *Verdict) error { return errors.New("cannot read " + password) }
	got, _ = asked(quoting, plantedSecret, "").record(t)
	got.failedWith(t, "Secret s: cannot read ***")

	got, _ = asked(mutating(func(m *Mutation) { m.Change(Set(Field("data", "new"), base64Of("planted-generated"))) }), plantedSecret, "").record(t)
	got.failedWith(t, "would log the credential that is set at /data/new")

	got, recorded = asked(mutating(func(m *Mutation) {
		m.Change(Remove(Field("data", "key")), Set(Field("metadata", "annotations", "seen"), "yes"))
	}), plantedSecret, "").record(t)
	const patch = `[{"op":"add","path":"/metadata/annotations/seen","value":"yes"},{"op":"remove","path":"/data/key"}]`
	equal(t, got.answer(t), "allowed=true,patch="+patch)
	equal(t, recorded.Get("outputs.patch|@ugly").Raw, patch)
}

func TestByHandTheResponseIsPrinted(t *testing.T) {
	tr := asked(validating(func(*Input, Request, *Verdict) {}), smallWidget, "")
	tr.env = map[string]string{"ADMISSION_RESPONSE_PATH": "", "KUBERNETES_PATCH_PATH": ""}
	got := tr.run(t).ok(t)
	equal(t, got.stdout, "{\"allowed\":true}\n")
	equal(t, got.response, "")
}
