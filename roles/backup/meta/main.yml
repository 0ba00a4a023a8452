---
galaxy_info:
  author: The agentinfra.kube maintainers
  description: Back up a jr2 Instance and Agent Substrate
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
