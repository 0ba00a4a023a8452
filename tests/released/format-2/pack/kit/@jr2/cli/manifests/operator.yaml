# A test double with the outline of the operator's manifest. The empty lists are deliberate: generated manifests
# have them, and the API server drops them.
---
apiVersion: v1
kind: Namespace
metadata:
  name: jr2-system
  labels:
    control-plane: controller-manager
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: repos.core.jr2.dev
spec:
  group: core.jr2.dev
  names:
    kind: Repo
    listKind: RepoList
    plural: repos
    singular: repo
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sandboxes.core.jr2.dev
spec:
  group: core.jr2.dev
  names:
    kind: Sandbox
    listKind: SandboxList
    plural: sandboxes
    singular: sandbox
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: jr2-controller-manager
  namespace: jr2-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: jr2-leader-election-role
  namespace: jr2-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jr2-manager-role
rules:
  - apiGroups: [core.jr2.dev]
    resources: [repos, sandboxes]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [core.jr2.dev]
    resources: [repos/status, sandboxes/status]
    verbs: [get, patch, update]
  - apiGroups: [""]
    resources: [pods, services]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jr2-metrics-auth-role
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jr2-metrics-reader
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jr2-repo-admin-role
rules:
  - apiGroups: [core.jr2.dev]
    resources: [repos]
    verbs: ["*"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jr2-repo-editor-role
rules:
  - apiGroups: [core.jr2.dev]
    resources: [repos]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jr2-repo-viewer-role
rules:
  - apiGroups: [core.jr2.dev]
    resources: [repos]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jr2-sandbox-admin-role
rules:
  - apiGroups: [core.jr2.dev]
    resources: [sandboxes]
    verbs: ["*"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jr2-sandbox-editor-role
rules:
  - apiGroups: [core.jr2.dev]
    resources: [sandboxes]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jr2-sandbox-viewer-role
rules:
  - apiGroups: [core.jr2.dev]
    resources: [sandboxes]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: jr2-leader-election-rolebinding
  namespace: jr2-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: jr2-leader-election-role
subjects:
  - kind: ServiceAccount
    name: jr2-controller-manager
    namespace: jr2-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jr2-manager-rolebinding
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: jr2-manager-role
subjects:
  - kind: ServiceAccount
    name: jr2-controller-manager
    namespace: jr2-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jr2-metrics-auth-rolebinding
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: jr2-metrics-auth-role
subjects:
  - kind: ServiceAccount
    name: jr2-controller-manager
    namespace: jr2-system
---
apiVersion: v1
kind: Service
metadata:
  name: jr2-controller-manager-metrics-service
  namespace: jr2-system
  labels:
    control-plane: controller-manager
spec:
  selector:
    control-plane: controller-manager
  ports:
    - name: https
      port: 8443
      protocol: TCP
      targetPort: 8443
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: jr2-controller-manager
  namespace: jr2-system
  labels:
    control-plane: controller-manager
spec:
  replicas: 1
  selector:
    matchLabels:
      control-plane: controller-manager
  template:
    metadata:
      labels:
        control-plane: controller-manager
    spec:
      serviceAccountName: jr2-controller-manager
      priorityClassName: jr2-control
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: controller:latest
          command: [/manager]
          args: ["--metrics-bind-address=:8443", --leader-elect, "--health-probe-bind-address=:8081"]
          ports: []
          volumeMounts: []
          livenessProbe:
            httpGet:
              path: /healthz
              port: 8081
            initialDelaySeconds: 15
            periodSeconds: 20
          readinessProbe:
            httpGet:
              path: /readyz
              port: 8081
            periodSeconds: 2
          resources:
            requests:
              cpu: 50m
              memory: 256Mi
            limits:
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      volumes: []
