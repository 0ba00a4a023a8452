apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: workerpools.ate.dev}
spec:
  group: ate.dev
  scope: Namespaced
  names: {kind: WorkerPool, plural: workerpools}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [replicas, workerImage]
              properties:
                replicas: {type: integer, minimum: 0}
                workerImage: {type: string}
                sandboxClass: {type: string, enum: [gvisor, microvm], default: gvisor}
                template:
                  type: object
                  properties:
                    labels: {type: object, additionalProperties: {type: string}}
                    annotations: {type: object, additionalProperties: {type: string}}
                    nodeSelector: {type: object, additionalProperties: {type: string}}
                    nodeAffinity: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    resources: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    tolerations: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
            status:
              type: object
              properties:
                replicas: {type: integer}
                readyReplicas: {type: integer}
                selector: {type: string}
