---
- name: Tear down jr2
  agentinfra.kube.jr2_teardown:
  register: jr2_teardown_result
