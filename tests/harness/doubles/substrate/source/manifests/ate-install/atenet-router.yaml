apiVersion: v1
kind: ServiceAccount
metadata: {name: atenet-router, namespace: ate-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: atenet-router, namespace: ate-system}
spec:
  selector: {matchLabels: {app: atenet-router}}
  template:
    metadata: {labels: {app: atenet-router}}
    spec:
      serviceAccountName: atenet-router
      containers:
        - name: router
          image: ko://github.com/agent-substrate/substrate/cmd/atenet
          args: [router]
          ports: [{name: status, containerPort: 4040}]
          readinessProbe: {tcpSocket: {port: 4040}, periodSeconds: 1}
          volumeMounts:
            - {name: servicedns, mountPath: /run/servicedns}
            - {name: podidentity, mountPath: /run/podidentity}
      volumes:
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
metadata: {name: atenet-router, namespace: ate-system}
spec:
  selector: {app: atenet-router}
  ports: [{port: 4040}]
