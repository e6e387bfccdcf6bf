apiVersion: v1
kind: ConfigMap
metadata: {name: demo, namespace: default, labels: {example.com/lease: ""}}
data: {expires: "2030-01-01T13:00:00Z"}
