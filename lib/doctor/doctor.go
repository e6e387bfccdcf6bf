// Package doctor has what a hook can ask hookctl doctor to check in a cluster; see hook.Job.
package doctor

// A Check fails for each problem that the hook adds to a hook.Tally with its Reason.
type Check struct {
	Reason string `json:"reason"`
	// Passed says what holds if there is no such problem, as in "the templates are valid".
	Passed string `json:"passed"`
	// Fix says what to do about one.
	Fix string `json:"fix"`
}

// A DaemonSet names one, and the Nodes that need its Pod.
type DaemonSet struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// NodeSelector is in kubectl's syntax. Empty means all Nodes.
	NodeSelector string `json:"nodeSelector,omitempty"`
}
