apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: ate-controller}
rules:
  - {apiGroups: [ate.dev], resources: [workerpools, workerpools/status], verbs: [list, watch, patch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch, create, patch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, patch]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list]}
