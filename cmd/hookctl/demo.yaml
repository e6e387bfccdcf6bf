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
# A Node that has joined with the start-up taint. Its network agent is ready.
apiVersion: v1
kind: Node
metadata:
  name: worker-1
  labels: {example.com/pool: general}
spec:
  providerID: metal://worker-1
  taints: [{key: hookset.io/not-ready, effect: NoSchedule}]
status:
  addresses: [{type: Hostname, address: worker-1}, {type: InternalIP, address: 10.0.0.11}]
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: network-agent-x7k2p
  namespace: kube-system
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: network-agent, uid: network-agent, controller: true}]
spec:
  nodeName: worker-1
  containers: [{name: agent, image: example.com/network-agent}]
status:
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: node-templates, namespace: kube-system}
data:
  workers: |
    selector: example.com/pool=general
    labels: {node-role.kubernetes.io/worker: ""}
---
# Its kubelet asks for a serving certificate for worker-1 and 10.0.0.11.
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: csr-worker-1}
spec:
  signerName: kubernetes.io/kubelet-serving
  username: system:node:worker-1
  groups: [system:nodes, system:authenticated]
  usages: [digital signature, server auth]
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIaU1JR1ZBZ0VBTURZeEZUQVRCZ05WQkFvTURITjVjM1JsYlRwdWIyUmxjekVkTUJzR0ExVUVBd3dVYzNsegpkR1Z0T201dlpHVTZkMjl5YTJWeUxURXdLakFGQmdNclpYQURJUUEyc1NWZks3aE5obUpSK1gzNEFuWUE4TVNzCllScGdNUlBBdmZlOEdOMmhvYUFzTUNvR0NTcUdTSWIzRFFFSkRqRWRNQnN3R1FZRFZSMFJCQkl3RUlJSWQyOXkKYTJWeUxUR0hCQW9BQUFzd0JRWURLMlZ3QTBFQUJiL2JFVG1QR2ZOWmxsSEpRTjlBZzY1c0JhbndSMXJjRmFGVApHNndQWDRpYnR2YndVd3VoeW90VnN2SS9kSGM1RXRwOXBKTFVGK2l6Sm9JVURyU0FBQT09Ci0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=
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
