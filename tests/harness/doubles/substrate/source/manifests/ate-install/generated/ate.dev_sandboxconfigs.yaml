apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sandboxconfigs.ate.dev}
spec:
  group: ate.dev
  scope: Cluster
  names: {kind: SandboxConfig, plural: sandboxconfigs}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [pauseImage]
              properties:
                sandboxClass: {type: string, enum: [gvisor, microvm], default: gvisor}
                pauseImage: {type: string, pattern: "@"}
                assets:
                  type: object
                  additionalProperties:
                    type: object
                    additionalProperties:
                      type: object
                      required: [url, sha256]
                      properties:
                        url: {type: string}
                        sha256: {type: string, pattern: "^[0-9a-f]{64}$"}
