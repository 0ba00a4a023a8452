---
galaxy_info:
  author: The agentinfra.kube maintainers
  description: Converge jr2's two PriorityClasses
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
