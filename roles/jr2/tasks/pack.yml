---
- name: Pack the Instance folder
  agentinfra.kube.jr2_pack:
  register: jr2_pack_result
