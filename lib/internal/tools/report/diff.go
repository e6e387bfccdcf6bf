package report

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/internal/tools/host"
	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/mask"
	"github.com/hookset/hookset/lib/internal/tools/simulate"
)

// diffs returns a unified diff for each changed object of the cluster and the remotes, and for the values.
func diffs(result simulate.Outcome, m *mask.Masker) []string {
	all := append(mutationDiffs(result, m), clusterDiffs("", result.Cluster.Changes, m)...)
	for _, name := range slices.Sorted(maps.Keys(result.Remotes)) {
		all = append(all, clusterDiffs("remote "+name+": ", result.Remotes[name].Changes, m)...)
	}
	if !reflect.DeepEqual(result.InitialValues, result.Values) {
		all = append(all, documentDiff("values", result.InitialValues, result.Values, m, mask.View{Policies: m.ForValues()}))
	}
	return all
}

func clusterDiffs(prefix string, changes kube.ChangeSet, m *mask.Masker) []string {
	all := host.Map(changes, func(change kube.Change) string {
		view := mask.View{Policies: m.ForObject(cmp.Or(change.After, change.Before)), TrustUnchanged: true}
		return documentDiff(prefix+change.Key.String(), content(change.Before), content(change.After), m, view)
	})
	return slices.DeleteFunc(all, func(diff string) bool { return diff == "" }) // an object was replaced by its like
}

// content leaves out the API server's bookkeeping.
func content(o kube.Object) map[string]any {
	if o == nil {
		return nil
	}
	bookkeeping := []string{"managedFields", "generation", "creationTimestamp"}
	if strings.HasPrefix(string(o.GetUID()), kube.MadeUpUID) {
		bookkeeping = append(bookkeeping, "uid")
	}
	return kube.Without(o, bookkeeping...).Object
}

func documentDiff(subject string, before, after map[string]any, m *mask.Masker, view mask.View) string {
	return labelledDiff(subject, side{before, "before"}, side{after, "after"}, m, view)
}

// A side is one of two documents to compare. A nil one is absent.
type side struct {
	document map[string]any
	label    string
}

func labelledDiff(subject string, before, after side, m *mask.Masker, view mask.View) string {
	// Most of an object, such as a Node's status, is the same on both sides, and is written only once.
	same := map[string]string{}
	write := func(document, other map[string]any, suffix string) (label, text string) {
		if document == nil {
			return subject + " (absent)", ""
		}
		var members strings.Builder
		for _, key := range slices.Sorted(maps.Keys(document)) {
			member, written := same[key]
			if !written {
				view.Value = map[string]any{key: document[key]}
				view.Other = other
				view.Suffix = suffix
				member = kube.YAML(m.Hide(view))
				if reflect.DeepEqual(document[key], other[key]) {
					same[key] = member
				}
			}
			members.WriteString(member)
		}
		return subject + suffix, cmp.Or(members.String(), "{}\n")
	}
	beforeLabel, beforeText := write(before.document, after.document, " ("+before.label+")")
	afterLabel, afterText := write(after.document, before.document, " ("+after.label+")")
	return kube.UnifiedDiff(beforeLabel, beforeText, afterLabel, afterText)
}
