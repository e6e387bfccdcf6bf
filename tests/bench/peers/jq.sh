#!/bin/bash
# set-provider-id's decision in one call of jq, for comparison.
exec jq -c '
	.[-1].snapshots.nodes[].filterResult
	| select((.spec.providerID // "") == ""
		and .metadata.labels."node.deckhouse.io/type" != "CloudEphemeral"
		and all(.spec.taints[]?; .key != "node.cloudprovider.kubernetes.io/uninitialized"))
	| {operation: "MergePatch", apiVersion: "v1", kind: "Node", name: .metadata.name, mergePatch: {spec: {providerID: "static://"}}}
' "$BINDING_CONTEXT_PATH" >"$KUBERNETES_PATCH_PATH"
