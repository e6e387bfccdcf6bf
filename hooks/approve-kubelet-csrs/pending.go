package main

import (
	"iter"
	"slices"
	"time"

	"github.com/hookset/hookset/lib/hook"
)

const pendingReason = "RequestPending"

// pendingGauge counts the kubelets whose newest request fails a rule, by reason.
const pendingGauge = "hookset_csr_pending"

// approvedLifetime is how long Kubernetes keeps an approved request at least. A pending one stays for a day.
const approvedLifetime = time.Hour

// A pendingRequest is one that fails a rule.
type pendingRequest struct {
	object hook.Object
	refusal
}

// newestOfEach keeps at most one request for each requester, and none if that has asked again since.
// A waiting kubelet does so every 15 minutes. Times are in whole seconds, so in a tie a pending request counts.
func newestOfEach(pending []pendingRequest, all iter.Seq[hook.Object]) []pendingRequest {
	if len(pending) == 0 {
		return nil
	}
	latest := map[string]time.Time{}
	for request := range all {
		if requester, at := request.Get(username).Str, request.Get(created).Time(); at.After(latest[requester]) {
			latest[requester] = at
		}
	}
	isCounted := map[string]bool{}
	return slices.DeleteFunc(pending, func(p pendingRequest) bool {
		requester := p.object.Get(username).Str
		if isCounted[requester] || p.object.Get(created).Time().Before(latest[requester]) {
			return true
		}
		isCounted[requester] = true
		return false
	})
}

// isAbandoned finds a request that looks like its kubelet's newest only because the approved one after it is gone.
// It is old, and names an address that the Node no longer has.
func (c claim) isAbandoned(f fleet, now time.Time) bool {
	if at := c.object.Get(created); !at.Exists() || now.Sub(at.Time()) < approvedLifetime {
		return false
	}
	node := f.byName[c.node]
	if node == nil {
		return true
	}
	has := map[address]bool{}
	for entry := range node.List(addresses) {
		has[parseAddress(entry.Get("address").Str)] = true
	}
	return slices.ContainsFunc(c.addresses(), func(claimed address) bool { return !has[claimed] })
}

func (a approver) report(out *hook.Output, pending []pendingRequest) {
	tally := out.Tally(pendingGauge, reasons...)
	for _, p := range pending {
		tally.Add(p.object.Ref(), p.reason, "the request stays pending: "+p.cause)
		if a.hasEvents {
			out.Event(p.object, hook.Event{Warning: true, Reason: pendingReason, Message: "The request stays pending: " + p.cause})
		}
	}
}
