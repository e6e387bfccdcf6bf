apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: websites.my-hook.example.com
spec:
  group: my-hook.example.com
  scope: Namespaced
  names: {kind: Website, plural: websites, singular: website}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Image, type: string, jsonPath: .spec.image}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
    schema:
      openAPIV3Schema:
        type: object
        description: A web server, which gets a Deployment and a Service of its own name.
        required: [spec]
        properties:
          metadata:
            type: object
            properties:
              # A Service's name has stricter rules than most.
              name: {type: string, maxLength: 63, pattern: '^[a-z]([-a-z0-9]*[a-z0-9])?$'}
          spec:
            type: object
            required: [image]
            properties:
              image: {type: string, pattern: '^\S+$', description: An image that serves HTTP on port 80.}
              replicas: {type: integer, format: int32, minimum: 0, description: Leave it out to scale the Deployment by other means.}
          status:
            type: object
            properties:
              conditions:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status, reason, message, lastTransitionTime]
                  properties:
                    type: {type: string}
                    status: {type: string, enum: ["True", "False", Unknown]}
                    reason: {type: string}
                    message: {type: string, maxLength: 32768}
                    observedGeneration: {type: integer, format: int64}
                    lastTransitionTime: {type: string, format: date-time}
