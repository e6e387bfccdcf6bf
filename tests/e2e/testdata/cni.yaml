# A CNI of Cilium's shape: agents that wait for a controller, which does not tolerate the start-up taint.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: cilium, namespace: kube-system}
spec:
  selector: {matchLabels: {app: cilium}}
  template:
    metadata: {labels: {app: cilium}}
    spec: {hostNetwork: true, tolerations: [{operator: Exists}], containers: [{name: agent, image: agent}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cni-controller, namespace: kube-system}
spec:
  selector: {matchLabels: {app: cni-controller}}
  template:
    metadata: {labels: {app: cni-controller}}
    spec:
      hostNetwork: true
      tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}, {key: node.kubernetes.io/not-ready, operator: Exists}]
      containers: [{name: controller, image: controller}]
