---
- name: Check the documents to register
  agentinfra.kube.registration_converge:
    step: check
