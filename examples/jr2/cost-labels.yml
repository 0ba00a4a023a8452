---
# Labels the workloads, their pods and the state volume, for a cost report.
# A patch must match something, so leave out the kind of a part that your Instance lacks.
cost_labels:
  team: support
  cost-center: "4711"
cost_patch:
  metadata:
    labels: "{{ cost_labels }}"
  spec:
    template:
      metadata:
        labels: "{{ cost_labels }}"

jr2_namespace_labels: "{{ cost_labels }}"
jr2_patches:
  - target: {kind: Deployment}  # The Orchestrator, the Effector, and the operator if this Instance owns it.
    patch: "{{ cost_patch }}"
  - target: {kind: StatefulSet}  # The Instance Harness.
    patch: "{{ cost_patch }}"
  - target: {kind: DaemonSet}  # The repo cache, which Workspaces need.
    patch: "{{ cost_patch }}"
  - target: {kind: PersistentVolumeClaim}
    patch:
      metadata:
        labels: "{{ cost_labels }}"
