apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: csidriverconfigs.ate.dev}
spec:
  group: ate.dev
  scope: Cluster
  names: {kind: CSIDriverConfig, plural: csidriverconfigs}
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
              properties:
                driverName: {type: string}
                controllerEndpoint: {type: string}
