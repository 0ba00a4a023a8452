---
galaxy_info:
  author: The agentinfra.kube maintainers
  description: Register ActorTemplates and AX records
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
