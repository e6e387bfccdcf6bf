apiVersion: v1
kind: Node
metadata:
  name: a
  labels: {topology.kubernetes.io/zone: west}
---
apiVersion: v1
kind: Node
metadata:
  name: without-zone
