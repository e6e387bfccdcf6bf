package simulate

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookset/hookset/lib/internal/tools/crd"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/rights"
	"github.com/hookset/hookset/lib/internal/tools/webhook"
)

// This file has what a Session knows of webhooks, whichever Engine calls them.

// A Conversion is an object, and what a client reads in another version.
type Conversion struct{ Given, Converted memcluster.Object }

// learnWebhooks refuses those with which the operator would not start.
func (s *Session) learnWebhooks(ctx context.Context, hook string, config program.Config) error {
	if s.Addon {
		s.Warn(hook, "addon-operator never calls its webhook bindings")
		return nil
	}
	for _, binding := range config.KubernetesConversion {
		name := binding.Webhook.CrdName
		named := &unstructured.Unstructured{}
		named.SetAPIVersion("apiextensions.k8s.io/v1")
		named.SetKind(crd.Kind)
		named.SetName(name)
		definition, err := s.Cluster.Lookup(ctx, named)
		if err != nil {
			return err
		}
		if definition == nil {
			return fmt.Errorf("it converts %s, whose CRD must exist before the operator can start; add the CRD to the state", name)
		}
		s.Converted[name] = memcluster.KindsOfCRD(definition)
	}
	s.Admissions = append(s.Admissions, webhook.Admissions(config)...)
	return nil
}

// Converts reports whether a hook converts a kind.
func (s *Session) Converts(kind memcluster.Kind) bool {
	return len(s.Converted) > 0 && s.Converted[kind.Resource().GroupResource().String()] != nil
}

// Declared gives a kind without its CRD the plural that a hook names.
func (s *Session) Declared(kind memcluster.Kind) memcluster.Kind {
	if !kind.IsGuessed() {
		return kind
	}
	descriptions := program.Descriptions(s.Known...)
	for _, need := range rights.Needs(descriptions) {
		if declared := need.AssumedKind(); declared.Group == kind.Group && strings.EqualFold(declared.Kind, kind.Kind) {
			kind.Name = declared.Name
		}
	}
	for _, description := range descriptions {
		for _, reviewed := range description.Webhooks {
			if schema.FromAPIVersionAndKind(reviewed.APIVersion, reviewed.Kind).GroupKind() == kind.GroupKind() {
				kind.Name = reviewed.Resource
			}
		}
	}
	return kind
}

// NoteRequest keeps the credentials in a webhook's binding context, whose objects may never be stored.
func (s *Session) NoteRequest(contextFile []byte) {
	s.requests++
	for _, o := range webhook.ObjectsIn(contextFile) {
		s.NoteSeen(o)
	}
}

// NoteReview keeps an answer that has something to say. An API server that retries a write asks twice.
func (s *Session) NoteReview(review webhook.Review) {
	reviews := s.result.Reviews[s.stage.reviews:]
	if review.IsSilent() || (len(reviews) > 0 && reflect.DeepEqual(reviews[len(reviews)-1], review)) {
		return
	}
	s.NoteSeen(review.Mutated)
	s.result.Reviews = append(s.result.Reviews, review)
}

// noteConversions reads in every other version each converted object that differs from an earlier moment.
func (s *Session) noteConversions(ctx context.Context, engine Engine, earlier memcluster.Mark) error {
	for _, name := range slices.Sorted(maps.Keys(s.Converted)) {
		for _, version := range s.Converted[name] {
			given := slices.DeleteFunc(s.Cluster.Objects(), func(o memcluster.Object) bool {
				key := memcluster.KeyOf(o)
				return key.GroupKind != version.GroupKind() || o.GetAPIVersion() == version.APIVersion() || reflect.DeepEqual(earlier[key], o)
			})
			if len(given) == 0 {
				continue
			}
			converted, err := engine.Convert(ctx, given, version)
			if err != nil {
				return fmt.Errorf("%s cannot be read as %s: %w", name, version.Version, err)
			}
			for i, o := range converted {
				s.NoteSeen(o)
				s.result.Conversions = append(s.result.Conversions, Conversion{given[i], o})
			}
		}
	}
	return nil
}

// warnOfIdleWebhooks keeps a run in which no webhook had a say from looking like their approval.
func (s *Session) warnOfIdleWebhooks() {
	switch {
	case len(s.Admissions) == 0 || s.requests > 0:
	case len(s.Steps) == 0:
		s.Warn("webhooks", "none was called, since the objects of the state exist already; send a request with --then, or with a Step in hooktest")
	default:
		s.Warn("webhooks", "none was called: no change matches their rules and selectors")
	}
}
