---
- name: Mirror jr2's images
  agentinfra.kube.jr2_kit_push:
  register: jr2_kit_push_result
