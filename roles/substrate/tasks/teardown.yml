---
- name: Tear down Substrate
  agentinfra.kube.substrate_teardown:
  register: substrate_teardown_result
