# What a nightly backup of Substrate needs. It can read the key pools and run any command in the database's pod, so guard
# its token as you guard those. docs/backup.md has the steps.
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: substrate-backup, namespace: ate-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: substrate-backup}
rules:
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get]
  # The locks.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update, delete]
  # The dump.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: substrate-backup, namespace: ate-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: substrate-backup}
subjects: [{kind: ServiceAccount, name: substrate-backup, namespace: ate-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: substrate-backup, namespace: podcertificate-controller-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: substrate-backup}
subjects: [{kind: ServiceAccount, name: substrate-backup, namespace: ate-system}]
---
# If nothing has been registered yet, create this namespace first.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: substrate-backup, namespace: agentinfra-registration}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: substrate-backup}
subjects: [{kind: ServiceAccount, name: substrate-backup, namespace: ate-system}]
---
# For agentinfra_cluster_uid.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: substrate-backup, namespace: kube-system}
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: substrate-backup, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: substrate-backup}
subjects: [{kind: ServiceAccount, name: substrate-backup, namespace: ate-system}]
