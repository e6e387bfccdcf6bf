# An example cluster, with something for each hook to do. Its credentials are made up.

# A static Node whose CSI driver has registered.
apiVersion: v1
kind: Node
metadata:
  name: metal-1
  labels: {node.deckhouse.io/type: Static}
spec:
  taints:
  - {key: dedicated, value: database, effect: NoSchedule}
  - {key: node.deckhouse.io/csi-not-bootstrapped, effect: NoSchedule}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: metal-1}
spec:
  drivers: [{name: disk.example.com, nodeID: metal-1}]
---
# A cloud Node that still waits for its controller and its CSINode. No hook touches it.
apiVersion: v1
kind: Node
metadata:
  name: cloud-1
  labels: {node.deckhouse.io/type: CloudEphemeral}
spec:
  taints:
  - {key: node.cloudprovider.kubernetes.io/uninitialized, value: "true", effect: NoSchedule}
  - {key: node.deckhouse.io/csi-not-bootstrapped, effect: NoSchedule}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: DeckhouseControlPlane
metadata: {name: main, namespace: d8-cloud-instance-manager}
spec: {}
---
apiVersion: v1
kind: Secret
metadata: {name: d8-node-manager-cloud-provider, namespace: kube-system}
stringData:
  type: openstack
  zones: '["a", "b"]'
  openstack: '{"username": "demo", "password": "made-up-password"}'
---
apiVersion: kubermatic.k8c.io/v1
kind: KubermaticConfiguration
metadata: {name: kubermatic, namespace: kubermatic}
spec:
  ingress: {domain: kubermatic.example.com}
  auth: {issuerClientSecret: made-up-client-secret}
---
apiVersion: kubermatic.k8c.io/v1
kind: Seed
metadata: {name: europe, namespace: kubermatic}
spec:
  country: DE
  kubeconfig: {name: europe-kubeconfig}
---
apiVersion: v1
kind: Secret
metadata: {name: europe-kubeconfig, namespace: kubermatic}
stringData:
  kubeconfig: |
    current-context: admin
    contexts: [{name: admin, context: {cluster: seed, user: admin}}]
    clusters: [{name: seed, cluster: {server: "https://seed.example.com"}}]
    users: [{name: admin, user: {token: made-up-seed-token}}]
