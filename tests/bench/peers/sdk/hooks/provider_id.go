// Package hooks registers the hook. The SDK takes its name from this folder.
package hooks

import (
	"context"
	"slices"

	"github.com/deckhouse/module-sdk/pkg"
	objectpatch "github.com/deckhouse/module-sdk/pkg/object-patch"
	"github.com/deckhouse/module-sdk/pkg/registry"
)

type taint struct {
	Key string `json:"key"`
}

type node struct {
	Metadata struct {
		Name   string `json:"name"`
		Labels struct {
			Type string `json:"node.deckhouse.io/type"`
		} `json:"labels"`
	} `json:"metadata"`
	Spec struct {
		ProviderID string  `json:"providerID"`
		Taints     []taint `json:"taints"`
	} `json:"spec"`
}

var _ = registry.RegisterFunc(&pkg.HookConfig{
	Kubernetes: []pkg.KubernetesConfig{{Name: "nodes", APIVersion: "v1", Kind: "Node", JqFilter: "{metadata, spec}"}},
}, setProviderID)

func setProviderID(_ context.Context, input *pkg.HookInput) error {
	patch := map[string]map[string]string{"spec": {"providerID": "static://"}}
	for n, err := range objectpatch.SnapshotIter[node](input.Snapshots.Get("nodes")) {
		if err != nil {
			return err
		}
		awaitsCloud := slices.Contains(n.Spec.Taints, taint{"node.cloudprovider.kubernetes.io/uninitialized"})
		if n.Spec.ProviderID == "" && !awaitsCloud && n.Metadata.Labels.Type != "CloudEphemeral" {
			input.PatchCollector.PatchWithMerge(patch, "v1", "Node", "", n.Metadata.Name)
		}
	}
	return nil
}
