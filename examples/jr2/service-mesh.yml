---
# Puts the Orchestrator into an Istio mesh, and keeps the Instance Harness out of it.
jr2_patches:
  - target: {kind: Deployment, name: jr2-orchestrator}
    patch:
      spec:
        template:
          metadata:
            labels:
              sidecar.istio.io/inject: "true"
            annotations:
              proxy.istio.io/config: '{"holdApplicationUntilProxyStarts": true}'
  - target: {kind: Service, name: jr2-orchestrator}
    patch:
      spec:
        ports:
          - {port: 4000, appProtocol: http}
  # Its Custodian listens on 15001 and 15021, which are also the ports of Istio's sidecar.
  - target: {kind: StatefulSet, name: jr2-instance-harness}
    patch:
      spec:
        template:
          metadata:
            labels:
              sidecar.istio.io/inject: "false"
