---
galaxy_info:
  author: The agentinfra.kube maintainers
  description: Converge a check of an Instance's model keys from inside the cluster
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
