apiVersion: v1
kind: ServiceAccount
metadata: {name: atenet-egress, namespace: ate-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: atenet-egress, namespace: ate-system}
spec:
  selector: {matchLabels: {app: atenet-egress}}
  template:
    metadata: {labels: {app: atenet-egress}}
    spec:
      serviceAccountName: atenet-egress
      containers:
        - name: egress
          image: ${ENVOY_DATAPLANE_IMAGE}
          args: [egress]
          ports: [{name: admin, containerPort: 15000}]
          readinessProbe: {tcpSocket: {port: 15000}, periodSeconds: 1}
          volumeMounts:
            - {name: actors, mountPath: /run/actor-id-ca-certs}
            - {name: servicedns, mountPath: /run/servicedns}
            - {name: podidentity, mountPath: /run/podidentity}
        - name: ext-proc  # It serves the router's status page, on a port that it does not declare.
          image: ko://github.com/agent-substrate/substrate/cmd/atenet
          args: [router, --mode=egress]
      volumes:
        - {name: actors, secret: {secretName: actor-id-ca-certs}}
        - name: servicedns
          projected:
            sources:
              - clusterTrustBundle:
                  signerName: servicedns.podcert.ate.dev/identity
                  labelSelector: {matchLabels: {podcert.ate.dev/canarying: live}}
                  path: trust-bundle.pem
        - name: podidentity
          projected:
            sources:
              - clusterTrustBundle:
                  signerName: podidentity.podcert.ate.dev/identity
                  labelSelector: {matchLabels: {podcert.ate.dev/canarying: live}}
                  path: trust-bundle.pem
---
apiVersion: v1
kind: Service
metadata: {name: atenet-egress, namespace: ate-system}
spec:
  selector: {app: atenet-egress}
  ports: [{port: 15000}]
