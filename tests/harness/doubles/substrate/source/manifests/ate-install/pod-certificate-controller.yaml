apiVersion: v1
kind: Namespace
metadata: {name: podcertificate-controller-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pod-certificate-signer}
rules:
  - {apiGroups: [""], resources: [pods, services], verbs: [get, list]}
  - apiGroups: [certificates.k8s.io]
    resources: [podcertificaterequests, podcertificaterequests/status, clustertrustbundles]
    verbs: [list, watch, create, update, patch]
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [servicedns.podcert.ate.dev/*, podidentity.podcert.ate.dev/*]
    verbs: [sign, attest]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pod-certificate-signer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pod-certificate-signer}
subjects: [{kind: ServiceAccount, name: default, namespace: podcertificate-controller-system}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: podcertificate-controller, namespace: podcertificate-controller-system}
spec:
  selector: {matchLabels: {app: podcertificate-controller}}
  template:
    metadata: {labels: {app: podcertificate-controller}}
    spec:
      containers:
        - name: signer
          image: ko://github.com/agent-substrate/substrate/cmd/podcertcontroller
          volumeMounts: [{name: pools, mountPath: /run/pools}]
      volumes:
        - name: pools
          projected:
            sources:
              - secret: {name: service-dns-ca-pool, items: [{key: pool, path: servicedns}]}
              - secret: {name: pod-identity-ca-pool, items: [{key: pool, path: podidentity}]}
