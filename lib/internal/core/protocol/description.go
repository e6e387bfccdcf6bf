package protocol

// A Description is the JSON that --describe prints, under the current settings.
// A field without a comment is that of the same name in hook.Hook or hook.Job.
type Description struct {
	Name     string    `json:"name"`
	Summary  string    `json:"summary"`
	Version  string    `json:"version"`
	Settings []Setting `json:"settings"`
	// Tunable has the names of those settings.
	Tunable []string `json:"tunable,omitempty"`

	// Mode says whether the hook does its work.
	Mode       string `json:"mode,omitempty"`
	Off        string `json:"off,omitempty"`
	Queue      string `json:"queue,omitempty"`
	Blocking   bool   `json:"blocking,omitempty"`
	OneReplica bool   `json:"oneReplica,omitempty"`
	// Resync is the crontab on which the hook decides anew, or "" if it has no Run.
	Resync string `json:"resync,omitempty"`
	// ReportBinding names the schedule whose runs decide nothing, and only publish the gauges again.
	ReportBinding string `json:"reportBinding,omitempty"`
	// StartedBinding names the binding whose snapshot is empty until the operator has listed all others.
	StartedBinding string `json:"startedBinding,omitempty"`

	Watches      []Watched    `json:"watches,omitempty"`
	Webhooks     []Reviewed   `json:"webhooks,omitempty"`
	Writes       []Permission `json:"writes,omitempty"`
	Values       [][]string   `json:"values,omitempty"`
	PublicValues [][]string   `json:"publicValues,omitempty"`
	Tolerates    []string     `json:"tolerates,omitempty"`
	DaemonSets   []DaemonSet  `json:"daemonSets,omitempty"`
	Checks       []Check      `json:"checks,omitempty"`
}

// These are the values of a Description's Mode.
const (
	ModeOn       = "on"
	ModeOff      = "off"
	ModeDisabled = "disabled"
	ModeDryRun   = "dry run"
)

// A Setting is a hook.Setting.
type Setting struct {
	Name    string `json:"name"`
	Default string `json:"default"`
	Help    string `json:"help"`
	Secret  bool   `json:"secret,omitempty"`
}

// A Permission is a hook.Permission.
type Permission struct {
	APIVersion  string   `json:"apiVersion"`
	Kind        string   `json:"kind"`
	Resource    string   `json:"resource,omitempty"`
	Subresource string   `json:"subresource,omitempty"`
	Namespaces  []string `json:"namespaces,omitempty"`
	Names       []string `json:"names,omitempty"`
	Verbs       []string `json:"verbs"`
}

// A Check is a hook.Check.
type Check struct {
	Reason string `json:"reason"`
	Passed string `json:"passed"`
	Fix    string `json:"fix"`
}

// A DaemonSet is a hook.DaemonSet.
type DaemonSet struct {
	Namespace    string `json:"namespace"`
	Name         string `json:"name"`
	NodeSelector string `json:"nodeSelector,omitempty"`
}

// Watched describes one binding and the permission that the operator needs for it.
type Watched struct {
	Binding string `json:"binding"`
	Permission
	Fields [][]string `json:"fields,omitempty"`
	// ChildFields are those of the Fields that the library watches in a child, whether its kind has them or not.
	ChildFields [][]string        `json:"childFields,omitempty"`
	CRD         string            `json:"crd,omitempty"`
	CRDLabels   map[string]string `json:"crdLabels,omitempty"`
	// Sensitive are all fields that hold credentials, declared or not, and Public are the exceptions inside them.
	Sensitive [][]string `json:"sensitive,omitempty"`
	Public    [][]string `json:"public,omitempty"`
	// Installed is set by hook.Watch.Installed.
	Installed bool `json:"installed,omitempty"`
}

// Reviewed describes one rule of a hook.Admission, or one version of a hook.Conversion.
// Its Verbs are the rule's operations, and no permission.
type Reviewed struct {
	// Type is Validating, Mutating or Conversion.
	Type string `json:"type"`
	Watched
}
