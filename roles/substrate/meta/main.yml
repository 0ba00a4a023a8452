---
galaxy_info:
  author: The agentinfra.kube maintainers
  description: Install, upgrade, roll back and tear down Agent Substrate
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
