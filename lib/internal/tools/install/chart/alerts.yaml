# Prometheus rules for Hookset under shell-operator. hookctl chart takes the first group, and that of each of its hooks.
# It puts the selector of its release into each {}. Do the same if Prometheus scrapes several operators.
groups:
- name: hookset
  rules:
  - alert: HookOperatorDown
    expr: absent(shell_operator_live_ticks{})
    for: 5m
    annotations: {summary: "The operator is down, or cannot be scraped, so no other alert can fire."}
  - alert: HookOperatorHasNoLeader
    # Only hookset-operator has this gauge. A standby is up and ready, and runs no hook.
    expr: max(hookset_operator_leader{}) == 0
    for: 5m
    annotations: {summary: "No replica holds the Lease, so no hook runs."}
  - alert: HookWatchFails
    # The other types of error are the usual ends of a watch.
    expr: increase(shell_operator_kubernetes_client_watch_errors_total{}[5m]) > 0 and shell_operator_kubernetes_client_watch_errors_total{error_type="fail"}
    for: 10m
    annotations: {summary: "A watch keeps failing, so hooks decide from an old state."}
  - alert: HookWatchCannotStart
    expr: increase(shell_operator_hook_enable_kubernetes_bindings_errors_total{}[5m]) > 0
    for: 10m
    annotations: {summary: "A hook's first list keeps failing, so no later hook starts."}
  - alert: HookFails
    expr: increase(shell_operator_hook_run_allowed_errors_total{}[5m]) > 0
    for: 10m
    annotations: {summary: A hook keeps failing.}
  - alert: HookFailsAndBlocks
    expr: increase(shell_operator_hook_run_errors_total{}[5m]) > 0
    for: 10m
    annotations: {summary: A failing hook blocks its queue.}
  - alert: HookWritesPending
    expr: hookset_pending_operations{} > 0
    for: 15m
    annotations: {summary: A hook keeps asking for writes.}
  - alert: HookWritesStalled
    # The gauge is absent for a moment whenever a try holds.
    expr: max_over_time(hookset_stalled_writes{}[2m]) > 0
    for: 10m
    annotations: {summary: "A write is refused, or something keeps undoing it."}
  - alert: HookAttemptsFail
    expr: hookset_failing_attempts{} > 0
    for: 15m
    annotations: {summary: A hook keeps failing for some objects.}
  - alert: HookQueueBlocked
    expr: shell_operator_tasks_queue_length{} > 0
    for: 30m
    annotations: {summary: A queue does not get empty.}
- name: hookset/node-templates
  rules:
  - alert: NodeTemplateProblems
    expr: hookset_template_problems{} > 0
    for: 10m
    annotations: {summary: Node templates are not applied in full.}
- name: hookset/approve-kubelet-csrs
  rules:
  - alert: KubeletRequestsPending
    expr: hookset_csr_pending{} > 0
    for: 15m
    annotations: {summary: A kubelet's certificate request breaks a rule.}
- name: hookset/release-nodes
  rules:
  - alert: NodesWaitForRelease
    expr: hookset_gate_nodes_waiting{} > 0
    for: 30m
    annotations: {summary: Nodes keep their start-up taint.}
- name: hookset/remove-csi-taints
  rules:
  - alert: NodesWaitForCSI
    expr: hookset_csi_nodes_waiting{} > 0
    for: 30m
    annotations: {summary: Nodes wait for CSI.}
- name: hookset/discover-cloud-provider
  rules:
  - alert: CloudValuesBlocked
    expr: hookset_cloud_provider_values_blocked{} > 0
    for: 10m
    annotations: {summary: The values Secret cannot be written.}
- name: hookset/seed-sync
  rules:
  - alert: SeedFails
    expr: hookset_seed_failed{} > 0
    for: 10m
    annotations: {summary: A seed cannot be synced.}
  - alert: SeedStuckDeleting
    expr: hookset_seed_terminating{} > 0
    for: 30m
    annotations: {summary: A deleted Seed waits for its cleanup.}
