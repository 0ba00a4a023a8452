apiVersion: v1
kind: ServiceAccount
metadata: {name: atelet, namespace: ate-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: atelet}
rules: [{apiGroups: [ate.dev], resources: [sandboxconfigs], verbs: [list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: atelet}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: atelet}
subjects: [{kind: ServiceAccount, name: atelet, namespace: ate-system}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: atelet-${SUBSTRATE_VERSION_SUFFIX}
  namespace: ate-system
  labels: &labels
    app: atelet
    ate.dev/substrate-version: ${SUBSTRATE_VERSION}
spec:
  selector: {matchLabels: *labels}
  template:
    metadata: {labels: *labels}
    spec:
      serviceAccountName: atelet
      nodeSelector:
        ate.dev/substrate-version: ${SUBSTRATE_VERSION}
      tolerations: [{key: ate.dev/sandboxClass, operator: Exists, effect: NoSchedule}]
      containers:
        - name: atelet
          image: ko://github.com/agent-substrate/substrate/cmd/atelet
          args: [--gcp-auth-for-image-pulls=true]
          env: [{name: ATE_STORAGE_BACKEND, value: gcs}]
          envFrom: [{configMapRef: {name: ate-otel-config}}]
          ports: [{containerPort: 9090, hostPort: 9090}]
          readinessProbe: {httpGet: {path: /readyz, port: 9090}, periodSeconds: 1, timeoutSeconds: 5}
          volumeMounts:
            - {name: plugins, mountPath: /plugins}
            - {name: state, mountPath: /state}
      volumes:
        - {name: plugins, hostPath: {path: /var/lib/kubelet/plugins, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /var/lib/ateom-gvisor, type: DirectoryOrCreate}}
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
