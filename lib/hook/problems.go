package hook

import (
	"encoding/json"
	"time"

	"github.com/hookset/hookset/lib/internal/core/protocol"
)

const (
	// maxProblemText keeps each problem within one line of the log.
	maxProblemText = 512
	// maxLoggedProblems bounds what each run adds to the stock operator's log.
	maxLoggedProblems = 200
)

// Waiting says that the hook cannot finish its work on an object yet. Call it in every run, or call of a [Reconcile],
// for as long as that holds. hookctl status groups the objects by their reasons, so keep an object's name out of its reason.
//
// If since is zero, the wait counts from the first run that reports it. Never give it Secret data.
func (out *Output) Waiting(object Ref, reason string, since time.Time) {
	out.checkOpen()
	out.addProblem(protocol.Problem{State: protocol.Waiting, Reason: reason, Since: since.UTC()}, object)
}

func (out *Output) addProblem(problem protocol.Problem, object Ref) {
	masker := out.sharedMasker()
	problem.Object = object.String()
	problem.Reason = truncated(masker.Sweep(problem.Reason), maxProblemText)
	problem.Message = truncated(masker.Sweep(problem.Message), maxProblemText)
	out.problems = append(out.problems, problem)
}

// logProblems is how hookctl status learns of them under the stock operator.
func (a *attempt) logProblems() {
	const fullLine = 2000
	problems := a.out.problems[:min(len(a.out.problems), maxLoggedProblems)]
	list := []byte{'['}
	for i, problem := range problems {
		list = append(appendComma(list), encode(problem)...)
		if len(list) > fullLine || i == len(problems)-1 {
			a.in.Log.Info(protocol.ProblemsMessage, "count", len(a.out.problems), "problems", json.RawMessage(append(list, ']')))
			list = list[:1]
		}
	}
}
