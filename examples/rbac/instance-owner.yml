# What an Instance's owner needs once an administrator has made the namespace, the operator and the PriorityClasses.
# Nothing in it is cluster-wide. docs/operations.md has the steps.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: instance-owner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: instance-owner
rules:
  - apiGroups: [""]
    resources: [secrets, configmaps, services, serviceaccounts, persistentvolumeclaims]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, create, patch, delete]
  # The lock.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update, delete]
  # In a Role, this covers only the Role's own namespace.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  # Waits, diagnoses and the provider preflight. The repo cache's Role has `watch`.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: ["", apps]
    resources: [events, replicasets]
    verbs: [list]
  # Publishing the Assembly.
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
  # backup.yml and restore.yml.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  # Kubernetes lets nobody grant more than they hold, and jr2's own Roles grant these.
  - apiGroups: [core.jr2.dev]
    resources: [sandboxes, repos]
    verbs: ["*"]
  - apiGroups: [core.jr2.dev]
    resources: [repos/status]
    verbs: [get, patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: instance-owner
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: instance-owner
subjects:
  - kind: ServiceAccount
    name: instance-owner
