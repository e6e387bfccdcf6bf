// Package protocol has the names and types on which a hook, the operators and the tools must agree. A hook on lib/hook
// states what the tools must know in a Description and in each run's Notes, so that no tool infers it.
package protocol

// The operators name a run's files in these variables. Only addon-operator sets those for values.
const (
	ContextPath           = "BINDING_CONTEXT_PATH"
	OperationsPath        = "KUBERNETES_PATCH_PATH"
	MetricsPath           = "METRICS_PATH"
	ValuesPath            = "VALUES_PATH"
	ValuesPatchPath       = "VALUES_JSON_PATCH_PATH"
	ConfigValuesPath      = "CONFIG_VALUES_PATH"
	ConfigValuesPatchPath = "CONFIG_VALUES_JSON_PATCH_PATH"
)

// A webhook run answers in the file that one of these variables names. ValidatingPath is an older name for AdmissionPath.
const (
	AdmissionPath  = "ADMISSION_RESPONSE_PATH"
	ValidatingPath = "VALIDATING_RESPONSE_PATH"
	ConversionPath = "CONVERSION_RESPONSE_PATH"
)

// These are the types of a webhook's context.
const (
	Validating = "Validating"
	Mutating   = "Mutating"
	Conversion = "Conversion"
)

// IsReview reports whether a context of this type is a webhook's.
func IsReview(contextType string) bool {
	return contextType == Validating || contextType == Mutating || contextType == Conversion
}

// Namespace is the variable with the operator's own namespace.
const Namespace = "SHELL_OPERATOR_NAMESPACE"

// Prefix starts every variable of Hookset's own.
const Prefix = "HOOKSET_"

// Every hook built on lib/hook has these settings.
const (
	Operator  = Prefix + "OPERATOR"
	Disable   = Prefix + "DISABLE"
	Only      = Prefix + "ONLY"
	DryRun    = Prefix + "DRY_RUN"
	Resync    = Prefix + "RESYNC"
	Retry     = Prefix + "RETRY"
	RecordDir = Prefix + "RECORD_DIR"
	// RecordLimit is the size of all recordings together.
	RecordLimit = Prefix + "RECORD_LIMIT"
	// Installation tells two operators with the same hook apart. Manifests and charts set it.
	Installation = Prefix + "INSTALLATION"
)

// OwnerLabel holds the name of the hook that keeps an object.
const OwnerLabel = "hookset.io/owner"

// Events is a setting that a hook may declare. Manifests and charts then turn it on.
const Events = Prefix + "EVENTS"

// These are the values of Operator.
const (
	ShellOperator = "shell-operator"
	AddonOperator = "addon-operator"
)

// HooksetOperator is our build of shell-operator. It is no value of Operator, since a hook has the same bindings under both.
const HooksetOperator = "hookset-operator"

// Worker marks the second process of a run, which calls the hook's functions. Set by hand, it keeps a run in one process.
const Worker = Prefix + "WORKER"

// ExactNumbers is true for a hook whose operator keeps every int64 exact. hookset-operator and the tools set it.
const ExactNumbers = Prefix + "EXACT_NUMBERS"

// NotesPath gets a run's Notes. hookset-operator and the tools set it, and their snapshots show the last run's writes.
const NotesPath = Prefix + "NOTES_PATH"

// These variables are hookset-operator's own.
const (
	LeaderElect    = Prefix + "LEADER_ELECT"
	Lease          = Prefix + "LEASE"
	ParallelWrites = Prefix + "PARALLEL_WRITES"
	HookTimeout    = Prefix + "HOOK_TIMEOUT"
	PprofPort      = Prefix + "PPROF_PORT"
	// Status names the ConfigMap in which the operator says how its hooks are doing.
	Status = Prefix + "STATUS"
	// DeclaredWebhooks lists the webhooks and the converted CRDs that come with the installation, each as HOOK/NAME or NAME.
	DeclaredWebhooks = Prefix + "DECLARED_WEBHOOKS"
)

// hookctl and hooktest set these variables.
const (
	Sandbox = Prefix + "SANDBOX"
	Now     = Prefix + "NOW"
	// ReplayPath has a recording.Replay.
	ReplayPath = Prefix + "REPLAY_PATH"
	// BackoffPath takes the place of the file in the operator's temporary folder. The names of further files start with it.
	BackoffPath = Prefix + "BACKOFF_PATH"
	// NoStalls, if true, holds back no repeated write, so that the tool sees a loop and can report it.
	NoStalls = Prefix + "NO_STALLS"
	// Online, if true, lets a hook call outside systems.
	Online = Prefix + "ONLINE"
)

// A hook is asked about itself with these arguments.
const (
	ConfigFlag   = "--config"
	DescribeFlag = "--describe"
	// UsageStatus is the exit status with which a hook on lib/hook refuses other arguments.
	UsageStatus = 2
)

// These are addon-operator's Helm bindings.
const (
	BeforeHelm      = "beforeHelm"
	AfterHelm       = "afterHelm"
	AfterDeleteHelm = "afterDeleteHelm"
)

// The runs of these schedules of the library may decide nothing.
const (
	TickBinding   = "tick"
	ReportBinding = "report"
)

// StackHeading ends the message of a panic, and the hook's own frames follow it.
const StackHeading = "; stack: "

// Refused starts the text that a jq patch gives in place of an object, to fail with a reason.
const Refused = "refused: "
