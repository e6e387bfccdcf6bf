apiVersion: v1
kind: Pod
metadata: {name: own, namespace: shop}
spec:
  containers:
  - {name: web, image: "registry.example.com/web:latest"}
---
apiVersion: v1
kind: Pod
metadata: {name: foreign, namespace: shop}
spec:
  containers:
  - {name: web, image: "elsewhere.example.com/web:1", resources: {requests: {memory: 1Gi}}}
