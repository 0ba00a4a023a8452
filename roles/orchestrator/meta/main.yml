---
galaxy_info:
  author: The agentinfra.kube maintainers
  description: Converge an Instance's Orchestrator
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
