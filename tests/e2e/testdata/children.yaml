pod: &pod
  metadata: {labels: {app: all}, annotations: {}, creationTimestamp: null}
  spec: &podSpec
    hostNetwork: false
    dnsPolicy: ""
    nodeSelector: {}
    automountServiceAccountToken: false
    serviceAccountName: all
    tolerations: [{operator: Exists}, {key: a, value: "", effect: NoSchedule}]
    initContainers: []
    volumes:
    - {name: scratch, emptyDir: {sizeLimit: 1024Mi}}
    - {name: settings, configMap: {name: all, items: [{key: a, path: a}]}}
    - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
    containers:
    - name: web
      image: web
      args: []
      env:
      - {name: EMPTY, value: ""}
      - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
      - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1024Ki}}}
      envFrom: [{configMapRef: {name: all}}]
      ports: [{containerPort: 53, hostPort: 0}, {containerPort: 53, protocol: UDP}]
      resources: {limits: {cpu: 0.5, memory: 2048Mi}, requests: {cpu: "0.1", memory: 1000000}}
      readinessProbe: {httpGet: {port: 53}, initialDelaySeconds: 0, periodSeconds: 0}
      securityContext: {allowPrivilegeEscalation: false, runAsUser: 0}
      volumeMounts: [{name: scratch, mountPath: /a, readOnly: false}, {name: scratch, mountPath: /b, subPath: ""}]
job: &job
  backoffLimit: 0
  template: {spec: {<<: *podSpec, restartPolicy: Never}}
selector: &selector {matchLabels: {app: all}}
claim: &claim {accessModes: [ReadWriteOnce], storageClassName: "", resources: {requests: {storage: 1024Mi}}}
spec:
  children:
  - {apiVersion: apps/v1, kind: Deployment, spec: {selector: *selector, template: *pod, strategy: {}, paused: false, minReadySeconds: 0}, status: {}}
  - {apiVersion: apps/v1, kind: DaemonSet, spec: {selector: *selector, template: *pod, updateStrategy: {type: OnDelete}}}
  - apiVersion: apps/v1
    kind: StatefulSet
    spec:
      replicas: 0
      selector: *selector
      template: *pod
      updateStrategy: {rollingUpdate: {partition: 0}}
      volumeClaimTemplates: [{metadata: {name: data}, spec: *claim, status: {}}]
  - {apiVersion: batch/v1, kind: Job, spec: *job}
  - {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "@daily", suspend: false, jobTemplate: {metadata: {}, spec: *job}}}
  - {apiVersion: v1, kind: ConfigMap, data: {a: "", b.c: "x\ny"}, binaryData: {}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, spec: *claim}
  - {apiVersion: v1, kind: Service, spec: {type: NodePort, clusterIP: "", selector: {app: all}, ports: [{port: 80, targetPort: 0, nodePort: 0}]}}
  - {apiVersion: v1, kind: ServiceAccount, imagePullSecrets: [{name: registry}], secrets: []}
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    spec:
      maxReplicas: 3
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: all}
      metrics: [{type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: "0.5"}}}]
      behavior: {scaleDown: {stabilizationWindowSeconds: 0}}
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    spec: {rules: [{host: "", http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: all, port: {name: http, number: 0}}}}]}}]}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, egress: [], ingress: [{}, {ports: [{port: 80}], from: [{podSelector: {}}]}]}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {selector: *selector, minAvailable: 0}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [], verbs: [get]}]}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: all}, subjects: [{kind: ServiceAccount, name: all}, {kind: User, name: a}]}
