# A seed's cluster, with a Seed that is not yet a copy.
apiVersion: kubermatic.k8c.io/v1
kind: Seed
metadata: {name: a, namespace: kubermatic, labels: {stale: x}}
spec: {stale: x}
---
apiVersion: kubermatic.k8c.io/v1
kind: KubermaticConfiguration
metadata:
  name: main
  namespace: kubermatic
  finalizers: [kubermatic.k8c.io/cleanup]
  labels: {app.kubernetes.io/managed-by: kkp-seed-sync-controller}
