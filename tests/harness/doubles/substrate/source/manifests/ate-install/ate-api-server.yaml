apiVersion: v1
kind: ServiceAccount
metadata: {name: ate-api-server, namespace: ate-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: ate-api-server}
rules:
  - {apiGroups: [""], resources: [pods, nodes], verbs: [get, list, watch]}
  - {apiGroups: [ate.dev], resources: [workerpools], verbs: [list, watch]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: ate-api-server}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ate-api-server}
subjects: [{kind: ServiceAccount, name: ate-api-server, namespace: ate-system}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ate-api-server, namespace: ate-system}
spec:
  replicas: 1
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: ate-api-server}}
  template:
    metadata: {labels: {app: ate-api-server}}
    spec:
      serviceAccountName: ate-api-server
      containers:
        - name: ate-api-server
          image: ko://github.com/agent-substrate/substrate/cmd/ateapi
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: OTEL_RESOURCE_ATTRIBUTES, value: k8s.pod.name=$(POD_NAME)}
            - {name: ATE_STORAGE_BACKEND, value: gcs}
          envFrom:
            - configMapRef: {name: ate-otel-config}
            - configMapRef: {name: ate-api-server-envvars}
            - secretRef: {name: ate-api-server-secret-envvars}
          ports: [{containerPort: 443}, {containerPort: 9090}]
          readinessProbe: {httpGet: {path: /readyz, port: 9090}, periodSeconds: 1, timeoutSeconds: 5}
          volumeMounts:
            - {name: servicedns, mountPath: /run/servicedns.podcert.ate.dev}
            - {name: podidentity, mountPath: /run/podidentity.podcert.ate.dev}
            - {name: authentication, mountPath: /etc/ateapi}
            - {name: pools, mountPath: /run/pools}
      volumes:
        - {name: authentication, configMap: {name: ate-api-authentication}}
        - name: pools
          projected:
            sources:
              - secret: {name: actor-id-jwt-pool, items: [{key: pool, path: jwt}]}
              - secret: {name: actor-id-ca-pool, items: [{key: pool, path: ca}]}
        - name: servicedns
          projected:
            sources:
              - podCertificate:
                  signerName: servicedns.podcert.ate.dev/identity
                  keyType: ECDSAP256
                  credentialBundlePath: credential-bundle.pem
              - clusterTrustBundle:
                  signerName: servicedns.podcert.ate.dev/identity
                  labelSelector: {matchLabels: {podcert.ate.dev/canarying: live}}
                  path: trust-bundle.pem
        - name: podidentity
          projected:
            sources:
              - podCertificate:
                  signerName: podidentity.podcert.ate.dev/identity
                  keyType: ECDSAP256
                  credentialBundlePath: credential-bundle.pem
              - clusterTrustBundle:
                  signerName: podidentity.podcert.ate.dev/identity
                  labelSelector: {matchLabels: {podcert.ate.dev/canarying: live}}
                  path: trust-bundle.pem
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ate-api-server, namespace: ate-system}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: ate-api-server}}
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: ate-system}
spec:
  clusterIP: None
  selector: {app: ate-api-server}
  ports: [{port: 443}]
