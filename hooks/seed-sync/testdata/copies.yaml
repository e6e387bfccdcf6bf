# A seed's cluster, with copies that have drifted.
apiVersion: kubermatic.k8c.io/v1
kind: Seed
metadata: {name: a, namespace: kubermatic, labels: {stale: x, app.kubernetes.io/managed-by: kkp-seed-sync-controller}}
spec: {stale: x}
---
apiVersion: kubermatic.k8c.io/v1
kind: KubermaticConfiguration
metadata:
  name: main
  namespace: kubermatic
  finalizers: [kubermatic.k8c.io/cleanup]
  labels: {app.kubernetes.io/managed-by: kkp-seed-sync-controller}
