package simulate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// Configure asks each hook for its bindings, and refuses webhooks with which the operator would not start.
func (sim Simulation) Configure(ctx context.Context, journal *Journal) error {
	var registry program.WebhookRegistry
	for _, h := range sim.Hooks {
		err := sim.Launch.Configure(ctx, h)
		if err == nil && program.HasWebhooks(h) {
			err = cmp.Or(registry.Add(h), sim.checkWebhooks(ctx, h, journal))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
	}
	return nil
}

func (sim Simulation) checkWebhooks(ctx context.Context, h *program.Hook, journal *Journal) error {
	if sim.Launch.Addon {
		journal.Warn(h.Name, program.ErrAddonWebhooks.Error())
		h.Config.KubernetesValidating = nil
		h.Config.KubernetesMutating = nil
		h.Config.KubernetesConversion = nil
	}
	for _, name := range program.ConvertedCRDs(h) {
		definition, err := sim.State.Lookup(ctx, kube.NewObject(kube.CRDVersion, kube.CRDKind, name))
		if err != nil {
			return err
		}
		if definition == nil {
			return fmt.Errorf("it converts %s, whose CRD must exist before the operator can start; add the CRD to the state", name)
		}
	}
	return nil
}

// readConversions reads in every other version each of the objects whose kind a hook converts.
func (s *Session) readConversions(ctx context.Context, objects kube.Objects) error {
	for _, name := range program.ConvertedCRDs(s.Simulation.Hooks...) {
		definition := s.Simulation.State.Objects[kube.KeyOf(kube.NewObject(kube.CRDVersion, kube.CRDKind, name))]
		if definition == nil {
			continue // a step has deleted it
		}
		for _, version := range kube.KindsOfCRD(definition) {
			given := objects.Where(func(key kube.Key) bool {
				return key.GroupKind == version.GroupKind() && objects[key].GetAPIVersion() != version.APIVersion()
			})
			if len(given) == 0 {
				continue
			}
			converted, err := s.engine.Convert(ctx, given, version)
			if err != nil {
				return fmt.Errorf("%s cannot be read as %s: %w", name, version.Version, err)
			}
			s.Journal.Guard(converted...)
			for i, o := range converted {
				s.Journal.stage.Conversions = append(s.Journal.stage.Conversions, Conversion{given[i], o})
			}
		}
	}
	return nil
}

// warnOfIdleWebhooks keeps a run in which no webhook had a say from looking like their approval.
func (s *Session) warnOfIdleWebhooks() {
	admits := func(h *program.Hook) bool { return len(h.Config.Admissions()) > 0 }
	switch {
	case s.Journal.reviews > 0 || !slices.ContainsFunc(s.Simulation.Hooks, admits):
	case len(s.Simulation.Steps) == 0:
		s.Journal.Warn("webhooks", "none was called, since the objects of the state exist already; send a request with --then, or with a Step in hooktest")
	default:
		s.Journal.Warn("webhooks", "none was called: no change matches their rules and selectors")
	}
}
