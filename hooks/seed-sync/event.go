package main

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/hookset/hookset/lib/hook"
)

// An eventReason has one Event for each Seed, so a repeat replaces it.
type eventReason struct{ reason, nameInfix string }

var (
	reconcilingFailed = eventReason{"ReconcilingFailed", "seed-sync"}
	secretShared      = eventReason{"SecretShared", "seed-sync-secret"}
)

type event struct {
	APIVersion     string          `json:"apiVersion"`
	Kind           string          `json:"kind"`
	Metadata       objectReference `json:"metadata"`
	InvolvedObject objectReference `json:"involvedObject"`
	Type           string          `json:"type"`
	Reason         string          `json:"reason"`
	Message        string          `json:"message"`
	Source         eventSource     `json:"source"`
	FirstTimestamp string          `json:"firstTimestamp"`
	LastTimestamp  string          `json:"lastTimestamp"`
	Count          int             `json:"count"`
}

type objectReference struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	UID        string `json:"uid,omitempty"`
}

type eventSource struct {
	Component string `json:"component"`
}

func warningEvent(seed hook.Object, r eventReason, message string, now time.Time) event {
	const longestPrefix = 200 // leaves room for the suffix in a name's 253 characters
	ref, timestamp := seed.Ref(), now.UTC().Format(time.RFC3339)
	sum := sha256.Sum256([]byte(ref.Name))
	name := fmt.Sprintf("%s.%s-%x", strings.TrimRight(ref.Name[:min(len(ref.Name), longestPrefix)], ".-"), r.nameInfix, sum[:4])
	return event{
		APIVersion: "v1", Kind: "Event", Metadata: objectReference{Namespace: ref.Namespace, Name: name},
		InvolvedObject: objectReference{ref.APIVersion, ref.Kind, ref.Namespace, ref.Name, seed.UID()},
		Type:           "Warning", Reason: r.reason, Message: message, Source: eventSource{"seed-sync"},
		FirstTimestamp: timestamp, LastTimestamp: timestamp, Count: 1,
	}
}
