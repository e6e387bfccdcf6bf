apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  # Each version prunes the others' places for the size.
  versions:
  - name: v1alpha1
    served: true
    storage: false
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
      size: {type: integer}, pin: {type: string}, rest: {x-kubernetes-preserve-unknown-fields: true}}}}}}
  - name: v1beta1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
      width: {type: integer}, modern: {type: boolean}, pin: {type: string}, rest: {x-kubernetes-preserve-unknown-fields: true}}}}}}
  - name: v1
    served: true
    storage: false
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
      shape: {type: object, properties: {width: {type: integer}}}, modern: {type: boolean}, pin: {type: string},
      rest: {x-kubernetes-preserve-unknown-fields: true}}}}}}
