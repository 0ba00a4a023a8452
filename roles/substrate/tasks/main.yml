---
- name: Converge Substrate
  agentinfra.kube.substrate_converge:
  register: substrate_result
