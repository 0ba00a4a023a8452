---
galaxy_info:
  author: The agentinfra.kube maintainers
  description: Converge a jr2 Instance
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
