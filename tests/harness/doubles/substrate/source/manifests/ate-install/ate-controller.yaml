apiVersion: v1
kind: Namespace
metadata: {name: ate-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: ate-client, namespace: ate-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: ate-controller, namespace: ate-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: ate-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ate-controller}
subjects: [{kind: ServiceAccount, name: ate-controller, namespace: ate-system}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ate-controller, namespace: ate-system}
spec:
  selector: {matchLabels: {app: ate-controller}}
  template:
    metadata: {labels: {app: ate-controller}}
    spec:
      serviceAccountName: ate-controller
      containers:
        - name: ate-controller
          image: ko://github.com/agent-substrate/substrate/cmd/atecontroller
          envFrom: [{configMapRef: {name: ate-otel-config}}]
      volumes:
        - name: identity  # As upstream's has. The double reads none of it.
          projected:
            sources:
              - podCertificate:
                  signerName: podidentity.podcert.ate.dev/identity
                  keyType: ECDSAP256
                  credentialBundlePath: credential-bundle.pem
              - clusterTrustBundle:
                  signerName: servicedns.podcert.ate.dev/identity
                  labelSelector: {matchLabels: {podcert.ate.dev/canarying: live}}
                  path: trust-bundle.pem
