# The states that TestChildEndsAsANewCopy draws from. NAME stands for the child's name.
#   oneOf: one of the values, of which null leaves the field out
#   fixed: the same, but chosen once for each child, since no update can change the field
#   someOf: a list of some of the values, in any order
#   with: more members for the enclosing object
# A state that the API server would not create is drawn again.
parts:
- &labels {a: {oneOf: [null, "1", "2", ""]}, b: {oneOf: [null, "1"]}}
- &metadata {labels: {oneOf: [null, *labels]}, annotations: {oneOf: [null, *labels]}}
- &selector {matchLabels: {app: NAME}}
- &someSelector
  matchLabels: {oneOf: [null, *labels]}
  matchExpressions: {oneOf: [null, {someOf: [{key: a, operator: Exists}, {key: b, operator: In, values: {someOf: [x, z]}}]}]}
- &flag {oneOf: [null, true, false]}
- &image {oneOf: [web, "web:1", "web:2", "web:latest", "localhost:5000/web", "web@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"]}
- &amounts {cpu: {oneOf: [null, 0.5, "1", 2000m]}, memory: {oneOf: [null, 1024Mi, 2Gi]}}
- &probe
  with:
    oneOf:
    - {httpGet: {port: {oneOf: [80, http]}, path: {oneOf: [null, /healthz]}, scheme: {oneOf: [null, HTTPS]}}}
    - {tcpSocket: {port: 80}}
    - {grpc: {port: 80, service: {oneOf: [null, web]}}}
    - {exec: {command: [check]}}
  periodSeconds: {oneOf: [null, 0, 5]}
  initialDelaySeconds: {oneOf: [null, 0, 5]}
- &fieldRef {fieldPath: metadata.name, apiVersion: {oneOf: [null, v1]}}
- &downward
  items:
    someOf:
    - {path: name, fieldRef: *fieldRef, mode: {oneOf: [null, 256]}}
    - {path: cpu, resourceFieldRef: {containerName: web, resource: limits.cpu, divisor: {oneOf: [null, 1m]}}}
- &term {topologyKey: zone, labelSelector: {oneOf: [null, *someSelector]}, namespaceSelector: {oneOf: [null, {}]}}
- &podSpec
  with: {oneOf: [{}, {serviceAccountName: {oneOf: [a, b, ""]}}, {serviceAccount: {oneOf: [a, b]}}]}
  automountServiceAccountToken: *flag
  hostNetwork: *flag
  dnsPolicy: {oneOf: [null, "", Default]}
  dnsConfig: {oneOf: [null, {options: {someOf: [{name: ndots, value: {oneOf: [null, "2"]}}, {name: edns0}]}}]}
  terminationGracePeriodSeconds: {oneOf: [null, 0, 60]}
  nodeSelector: {oneOf: [null, *labels]}
  securityContext: {oneOf: [null, {fsGroup: {oneOf: [null, 0, 5]}, seccompProfile: {oneOf: [null, {type: RuntimeDefault}, {type: Localhost, localhostProfile: a}]}}]}
  imagePullSecrets: {oneOf: [null, {someOf: [{name: a}, {name: b}]}]}
  hostAliases: {oneOf: [null, {someOf: [{ip: 10.0.0.1, hostnames: {someOf: [a, b]}}, {ip: 10.0.0.2, hostnames: [c]}]}]}
  tolerations:
    someOf:
    - {operator: Exists}
    - {key: a, with: {oneOf: [{operator: Exists}, {value: {oneOf: ["", x]}}]}, effect: {oneOf: [null, NoSchedule]}}
    - {key: a, effect: NoExecute, tolerationSeconds: {oneOf: [null, 0, 30]}}
  topologySpreadConstraints:
    oneOf: [null, {someOf: [{topologyKey: zone, maxSkew: {oneOf: [1, 2]}, whenUnsatisfiable: {oneOf: [DoNotSchedule, ScheduleAnyway]}, labelSelector: *someSelector}]}]
  affinity:
    oneOf:
    - null
    - nodeAffinity: {oneOf: [null, {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {oneOf: [null, {matchExpressions: [{key: a, operator: Exists}]}]}}]}]}
      podAntiAffinity: {oneOf: [null, {requiredDuringSchedulingIgnoredDuringExecution: {someOf: [*term]}}]}
  volumes:
  - name: data
    with:
      oneOf:
      - {emptyDir: {sizeLimit: {oneOf: [null, 1024Mi]}}}
      - {}
      - {hostPath: {path: /data, type: {oneOf: [null, Directory]}}}
      - {configMap: {name: a, defaultMode: {oneOf: [null, 256]}, items: {someOf: [{key: a, path: a, mode: {oneOf: [null, 256]}}, {key: b, path: b}]}}}
      - {secret: {secretName: a, optional: *flag}}
      - {persistentVolumeClaim: {claimName: a, readOnly: *flag}}
      - {downwardAPI: *downward}
      - {projected: {sources: {someOf: [{serviceAccountToken: {path: token, expirationSeconds: {oneOf: [null, 7200]}}}, {downwardAPI: *downward}, {secret: {name: a}}]}}}
      - {ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], volumeMode: {oneOf: [null, Filesystem]}, resources: {requests: {storage: 1024Mi}}}}}}
  initContainers: {someOf: [{name: first, image: *image}, {name: second, image: *image, restartPolicy: {oneOf: [null, Always]}}]}
  containers:
  - name: web
    image: *image
    imagePullPolicy: {oneOf: [null, null, "", Never, Always]}
    args: {oneOf: [null, {someOf: [a, b]}]}
    env:
      someOf:
      - {name: A, with: {oneOf: [{}, {value: {oneOf: ["", a]}}, {valueFrom: {fieldRef: *fieldRef}}, {valueFrom: {secretKeyRef: {name: a, key: a, optional: *flag}}}]}}
      - {name: B, value: b}
      - {name: {oneOf: [B, C]}, value: c}
    envFrom: {someOf: [{configMapRef: {name: a, optional: *flag}, prefix: {oneOf: [null, A]}}, {secretRef: {name: {oneOf: [a, b]}}}]}
    ports:
      someOf:
      - {containerPort: {oneOf: [80, 8080]}, name: {oneOf: [null, http, other]}, protocol: {oneOf: [null, TCP, UDP]}}
      - {containerPort: {oneOf: [80, 443]}, name: {oneOf: [null, https, other]}, hostPort: {oneOf: [null, 0, 443]}}
    resources: {oneOf: [null, {limits: {oneOf: [null, *amounts]}, requests: {oneOf: [null, {cpu: "0.1"}]}}]}
    readinessProbe: {oneOf: [null, *probe]}
    lifecycle: {oneOf: [null, {preStop: {oneOf: [null, {sleep: {seconds: 5}}, {httpGet: {port: 80}}]}}]}
    securityContext: {oneOf: [null, {privileged: *flag, runAsUser: {oneOf: [null, 0, 1]}, capabilities: {oneOf: [null, {add: {someOf: [NET_ADMIN]}, drop: [ALL]}]}}]}
    volumeMounts: {someOf: [{name: data, mountPath: {oneOf: [/a, /b]}, readOnly: *flag}, {name: data, mountPath: /c, subPath: {oneOf: [null, c]}}]}
- &pod {metadata: {labels: {app: NAME, with: *labels}, annotations: {oneOf: [null, *labels]}}, spec: *podSpec}
- &claim {accessModes: [ReadWriteOnce], storageClassName: {fixed: [null, "", fast]}, resources: {requests: {storage: 1024Mi}}}
- &failures {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}, {action: FailJob, onExitCodes: {operator: In, values: [1]}}]}
- &peers
  someOf:
  - {podSelector: {oneOf: [null, *someSelector]}, namespaceSelector: {oneOf: [null, *someSelector]}}
  - {ipBlock: {cidr: 10.0.0.0/8, except: {oneOf: [null, [], [10.1.0.0/16]]}}}
- &policyPorts {someOf: [{port: {oneOf: [80, http]}, protocol: {oneOf: [null, TCP, UDP]}}, {port: 1000, endPort: {oneOf: [null, 2000]}}, {protocol: {oneOf: [null, UDP]}}]}
- &backend {service: {name: {oneOf: [a, b]}, port: {oneOf: [{number: 80}, {name: http}]}}}
- &rules
  someOf:
  - {apiGroups: [""], resources: {someOf: [configmaps, secrets]}, verbs: [get], resourceNames: {oneOf: [null, [], [a]]}}
  - {apiGroups: [apps], resources: [deployments], verbs: {someOf: [get, delete]}}
- &subjects
  someOf:
  - {kind: {oneOf: [User, Group]}, name: a, apiGroup: {oneOf: [null, rbac.authorization.k8s.io]}}
  - {kind: Group, name: b}
  - {kind: ServiceAccount, name: a, namespace: {oneOf: [null, default, other]}}
- &roleRef {kind: {oneOf: [ClusterRole, ClusterRole, Role]}, name: {oneOf: [admin, view]}, apiGroup: {oneOf: [null, rbac.authorization.k8s.io]}}
- &scaling {stabilizationWindowSeconds: {oneOf: [null, 0, 60]}, policies: {oneOf: [null, {someOf: [{type: Pods, value: 1, periodSeconds: 60}]}]}}
- &version
  served: {oneOf: [true, false]}
  deprecated: *flag
  subresources: {oneOf: [null, {}, {status: {}}]}
  additionalPrinterColumns: {someOf: [{name: Size, type: string, jsonPath: .spec.size, priority: {oneOf: [null, 0, 1]}, description: {oneOf: [null, "", size]}}]}
  schema:
    openAPIV3Schema:
      type: object
      required: {oneOf: [null, {someOf: [spec]}]}
      properties:
        spec:
          type: object
          x-kubernetes-validations: {oneOf: [null, {someOf: [{rule: "true", message: {oneOf: [null, "", wrong]}}]}]}
          properties:
            size: {oneOf: [null, {type: integer, minimum: {oneOf: [null, 0]}, exclusiveMinimum: {oneOf: [null, false]}, default: {oneOf: [null, 0, 1]}}]}
            paused: {oneOf: [null, {type: boolean, nullable: *flag, default: *flag}]}
            default: {oneOf: [null, {type: string, nullable: *flag, default: {oneOf: [null, ""]}, enum: {oneOf: [null, [], ["", a]]}}]}
            data: {oneOf: [null, {type: object, additionalProperties: {type: string}, default: {oneOf: [null, {}, {description: ""}]}}]}

kinds:
- apiVersion: apps/v1
  kind: Deployment
  metadata: *metadata
  spec:
    selector: *selector
    template: *pod
    replicas: {oneOf: [null, 0, 3]}
    paused: *flag
    minReadySeconds: {oneOf: [null, 0, 5]}
    strategy: {oneOf: [null, {}, {type: Recreate}, {type: {oneOf: [null, RollingUpdate]}, rollingUpdate: {oneOf: [null, {maxSurge: {oneOf: [null, 1, 50%]}}]}}]}
- apiVersion: apps/v1
  kind: DaemonSet
  spec:
    selector: *selector
    template: *pod
    updateStrategy: {oneOf: [null, {type: OnDelete}, {type: {oneOf: [null, RollingUpdate]}, rollingUpdate: {oneOf: [null, {maxUnavailable: 2}]}}]}
- apiVersion: apps/v1
  kind: StatefulSet
  spec:
    selector: *selector
    template: *pod
    volumeClaimTemplates: {fixed: [null, [{metadata: {name: claim}, spec: *claim}]]}
    persistentVolumeClaimRetentionPolicy: {oneOf: [null, {whenDeleted: {oneOf: [null, Delete]}}]}
    updateStrategy: {oneOf: [null, {type: OnDelete}, {type: {oneOf: [null, RollingUpdate]}, rollingUpdate: {oneOf: [null, {partition: {oneOf: [null, 0, 2]}}]}}]}
- apiVersion: batch/v1
  kind: Job
  metadata: {labels: {app: NAME}} # a Job without labels gets those of its Pods
  spec:
    template: {spec: {restartPolicy: Never, containers: [{name: job, image: job}]}}
    podFailurePolicy: {fixed: [null, *failures]}
    completions: 4
    parallelism: {oneOf: [null, 0, 2]}
    suspend: *flag
    backoffLimit: {oneOf: [null, 0, 2]}
    activeDeadlineSeconds: {oneOf: [null, 600]}
- apiVersion: batch/v1
  kind: CronJob
  spec:
    schedule: {oneOf: ["@daily", "0 * * * *"]}
    suspend: *flag
    concurrencyPolicy: {oneOf: [null, Forbid]}
    jobTemplate:
      metadata: {oneOf: [null, *metadata]}
      spec:
        parallelism: {oneOf: [null, 2]}
        podFailurePolicy: {oneOf: [null, *failures]}
        template: {spec: {restartPolicy: Never, with: *podSpec}}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: NAME}
    minReplicas: {oneOf: [null, 2]}
    maxReplicas: 3
    behavior: {oneOf: [null, {scaleUp: {oneOf: [null, *scaling]}, scaleDown: {oneOf: [null, *scaling]}}]}
    metrics:
      oneOf:
      - null
      - someOf:
        - {type: Resource, resource: {name: cpu, target: {oneOf: [{type: Utilization, averageUtilization: 80}, {type: AverageValue, averageValue: "0.5"}]}}}
        - {type: External, external: {metric: {name: queue, selector: {oneOf: [null, *someSelector]}}, target: {type: Value, value: "1000"}}}
- apiVersion: v1
  kind: Service
  metadata: *metadata
  spec:
    selector: {app: NAME, with: *labels}
    with:
      oneOf:
      - {type: {oneOf: [null, ClusterIP]}, internalTrafficPolicy: {oneOf: [null, Local]}, ipFamilyPolicy: {oneOf: [null, PreferDualStack]}}
      - {type: NodePort, externalTrafficPolicy: {oneOf: [null, Local]}}
      - {type: LoadBalancer, externalTrafficPolicy: {oneOf: [null, Local]}, allocateLoadBalancerNodePorts: *flag, loadBalancerSourceRanges: {someOf: [10.0.0.0/8]}}
      - {type: ExternalName, externalName: example.com}
    externalIPs: {oneOf: [null, null, [192.0.2.1]]}
    publishNotReadyAddresses: *flag
    sessionAffinity: {oneOf: [null, None, ClientIP]}
    ports:
      someOf:
      - {port: {oneOf: [80, 8080]}, name: {oneOf: [null, http, http, other]}, targetPort: {oneOf: [null, null, 0, 80, http]}, protocol: {oneOf: [null, TCP, UDP]}}
      - {port: {oneOf: [80, 443]}, name: {oneOf: [https, other]}, appProtocol: {oneOf: [null, https]}}
- apiVersion: v1
  kind: Service
  spec: {clusterIP: None, selector: {app: NAME}, ports: {someOf: [{port: {oneOf: [80, 8080]}}]}, ipFamilies: {oneOf: [null, []]}}
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  spec:
    ingressClassName: {oneOf: [null, nginx]}
    defaultBackend: {oneOf: [null, *backend, {resource: {apiGroup: example.com, kind: Bucket, name: a}}]}
    tls: {someOf: [{hosts: [a.example.com], secretName: {oneOf: [null, a]}}]}
    rules:
      someOf:
      - {host: {oneOf: [null, "", a.example.com]}, http: {paths: {someOf: [{path: /, pathType: Prefix, backend: *backend}, {path: /a, pathType: Exact, backend: *backend}]}}}
      - {host: b.example.com}
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  spec:
    podSelector: {oneOf: [null, *someSelector]}
    policyTypes: {oneOf: [null, null, {someOf: [Ingress, Egress]}]}
    ingress: {oneOf: [null, {someOf: [{from: *peers, ports: *policyPorts}, {}]}]}
    egress: {oneOf: [null, {someOf: [{to: *peers, ports: *policyPorts}]}]}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  spec:
    selector: {oneOf: [null, *someSelector]}
    with: {oneOf: [{}, {minAvailable: {oneOf: [0, 50%]}}, {maxUnavailable: 1}]}
    unhealthyPodEvictionPolicy: {oneOf: [null, AlwaysAllow]}
- apiVersion: v1
  kind: ResourceQuota
  spec: {hard: {oneOf: [null, {pods: {oneOf: [null, 1000, 2k]}, limits.memory: {oneOf: [null, 1024Gi]}}]}}
- apiVersion: v1
  kind: LimitRange
  spec:
    limits:
      someOf:
      - {type: Container, max: {oneOf: [null, *amounts]}, default: {oneOf: [null, {cpu: "0.2"}]}, min: {oneOf: [null, {cpu: "0.1"}]}}
      - {type: Pod, max: *amounts}
- apiVersion: v1
  kind: Namespace
  metadata: *metadata
- apiVersion: v1
  kind: ConfigMap
  immutable: *flag
  with: {oneOf: [{data: *labels}, {binaryData: {a: YQ==}}, {data: {b: b}, binaryData: {}}]}
- apiVersion: v1
  kind: Secret
  immutable: *flag
  with: {oneOf: [{type: {oneOf: [null, "", Opaque]}, stringData: *labels}, {type: kubernetes.io/tls, data: {tls.crt: YQ==, tls.key: {oneOf: [YQ==, Yg==]}}}]}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: *metadata
  spec: *claim
- apiVersion: v1
  kind: PersistentVolume
  spec:
    hostPath: {path: /data}
    capacity: {storage: {oneOf: [1024Mi, 2Gi]}}
    accessModes: {someOf: [ReadWriteOnce, ReadOnlyMany]}
    persistentVolumeReclaimPolicy: {oneOf: [null, Delete]}
    storageClassName: {oneOf: [null, "", fast]}
    claimRef: {oneOf: [null, {namespace: default, name: reserved}]}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  provisioner: example.com/disk
  parameters: {fixed: [null, {type: ssd}]}
  allowVolumeExpansion: *flag
  mountOptions: {someOf: [ro, noatime]}
  allowedTopologies: {someOf: [{matchLabelExpressions: [{key: zone, values: {someOf: [a, b]}}]}]}
- apiVersion: v1
  kind: ServiceAccount
  automountServiceAccountToken: *flag
  imagePullSecrets: {oneOf: [null, {someOf: [{name: a}, {name: b}]}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: {oneOf: [null, *rules]}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: *metadata, rules: {oneOf: [null, *rules]}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: *roleRef, subjects: {oneOf: [null, *subjects]}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: *roleRef, subjects: {oneOf: [null, *subjects]}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.NAME.example.com}
  spec:
    group: NAME.example.com
    scope: Namespaced
    preserveUnknownFields: {oneOf: [null, false]}
    conversion: {oneOf: [null, {strategy: None}]}
    names: {kind: Widget, plural: widgets, singular: {oneOf: [null, "", thing]}, categories: {oneOf: [null, {someOf: [things]}]}}
    versions: [{name: v1, storage: true, with: *version}]
