package hook

import (
	"encoding/json"
)

// resyncBinding is the schedule that every job with a Run has as a safety net.
const resyncBinding = "resync"

// bindingConfig is what --config prints. The conformance tests hold it to the operators' validators.
type bindingConfig struct {
	ConfigVersion   string              `json:"configVersion"`
	Settings        *rateLimit          `json:"settings,omitempty"`
	OnStartup       int                 `json:"onStartup,omitempty"`
	BeforeHelm      int                 `json:"beforeHelm,omitempty"`
	AfterHelm       int                 `json:"afterHelm,omitempty"`
	AfterDeleteHelm int                 `json:"afterDeleteHelm,omitempty"`
	Schedule        []scheduleBinding   `json:"schedule,omitempty"`
	Kubernetes      []kubernetesBinding `json:"kubernetes,omitempty"`
	Validating      []json.RawMessage   `json:"kubernetesValidating,omitempty"`
	Mutating        []json.RawMessage   `json:"kubernetesMutating,omitempty"`
	Conversion      []json.RawMessage   `json:"kubernetesCustomResourceConversion,omitempty"`
}

type rateLimit struct {
	ExecutionMinInterval string `json:"executionMinInterval"`
	ExecutionBurst       int    `json:"executionBurst"`
}

type scheduleBinding struct {
	Name                 string   `json:"name"`
	Crontab              string   `json:"crontab"`
	Queue                string   `json:"queue,omitempty"`
	Group                string   `json:"group,omitempty"`
	AllowFailure         bool     `json:"allowFailure,omitempty"`
	IncludeSnapshotsFrom []string `json:"includeSnapshotsFrom,omitempty"`
}

type kubernetesBinding struct {
	Name                         string                   `json:"name"`
	APIVersion                   string                   `json:"apiVersion"`
	Kind                         string                   `json:"kind"`
	Namespace                    nameScope                `json:"namespace,omitzero"`
	NameSelector                 nameSelector             `json:"nameSelector,omitzero"`
	LabelSelector                expressionSet[LabelRule] `json:"labelSelector,omitzero"`
	FieldSelector                expressionSet[FieldRule] `json:"fieldSelector,omitzero"`
	JQFilter                     string                   `json:"jqFilter"`
	KeepFullObjectsInMemory      bool                     `json:"keepFullObjectsInMemory"`
	ExecuteHookOnEvent           []string                 `json:"executeHookOnEvent,omitzero"` // nil means all, and empty means none
	ExecuteHookOnSynchronization bool                     `json:"executeHookOnSynchronization"`
	WaitForSynchronization       bool                     `json:"waitForSynchronization"`
	Queue                        string                   `json:"queue,omitempty"`
	Group                        string                   `json:"group,omitempty"`
	AllowFailure                 bool                     `json:"allowFailure,omitempty"`
}

type nameScope struct {
	NameSelector nameSelector `json:"nameSelector"`
}

type nameSelector struct {
	MatchNames []string `json:"matchNames"`
}

type expressionSet[Rule LabelRule | FieldRule] struct {
	MatchExpressions []Rule `json:"matchExpressions"`
}

// disabledConfig has no bindings. The operator refuses a config with nothing but a version.
var disabledConfig = bindingConfig{ConfigVersion: "v1", Settings: &rateLimit{"1s", 1}}

func newBindingConfig(name string, job *Job, settings Settings) bindingConfig {
	resync := scheduleBinding{
		Name: resyncBinding, Crontab: settings.Get(resyncSetting), Queue: job.Queue, Group: name, AllowFailure: !job.Blocking,
	}
	config := bindingConfig{ConfigVersion: "v1", OnStartup: job.OnStartup}
	if job.Run != nil {
		config.Schedule = append([]scheduleBinding{resync}, isolationSchedules(name, job, settings)...)
	}
	for _, binding := range job.bindings {
		binding.configure(&config, *job)
	}
	if settings.addonOperator {
		config.BeforeHelm = job.BeforeHelm
		config.AfterHelm = job.AfterHelm
		config.AfterDeleteHelm = job.AfterDeleteHelm
	}
	for _, watch := range job.Watches {
		filter := newProjection(watch).jqFilter()
		if watch.narrow != nil {
			filter = watch.narrow(&watch, filter)
		}
		binding := kubernetesBinding{
			Name:                         watch.Name,
			APIVersion:                   watch.APIVersion,
			Kind:                         watch.Kind,
			Namespace:                    nameScope{nameSelector{nilIfEmpty(watch.Namespaces)}},
			NameSelector:                 nameSelector{nilIfEmpty(watch.Names)},
			LabelSelector:                expressionSet[LabelRule]{nilIfEmpty(watch.LabelSelector)},
			FieldSelector:                expressionSet[FieldRule]{nilIfEmpty(watch.FieldSelector)},
			JQFilter:                     filter,
			ExecuteHookOnSynchronization: !job.SkipSynchronization,
			WaitForSynchronization:       !watch.SkipWait,
			Queue:                        job.Queue,
			Group:                        name,
			AllowFailure:                 !job.Blocking,
		}
		if watch.selectsInFilter() {
			watch.selectInFilter(&binding, settings.installationName())
		}
		if watch.passive {
			binding.ExecuteHookOnEvent = []string{}
			binding.ExecuteHookOnSynchronization = false
			binding.Group = ""
		}
		config.Kubernetes = append(config.Kubernetes, binding)
	}
	return config
}

// nilIfEmpty lets omitzero drop a selector: the operator refuses empty lists.
func nilIfEmpty[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}
