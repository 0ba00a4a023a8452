---
galaxy_info:
  author: The agentinfra.kube maintainers
  description: Converge an Instance's Harness and its Custodian
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
