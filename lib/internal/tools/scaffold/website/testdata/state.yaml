apiVersion: my-hook.example.com/v1
kind: Website
metadata: {name: blog, namespace: default}
spec: {image: "nginx:1.29", replicas: 2}
