#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: platforms_info
short_description: List the jr2 Instances, the Substrate install and the owners of records on a cluster
version_added: 0.2.0
description:
  - It judges none of them, and writes nothing. C(status.yml) runs it when no variable names a platform.
  - It needs the right to list namespaces, and to read ConfigMaps and workloads in those that it finds. Without them it
    shows what it could read, and fails.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.read_only
seealso:
  - module: agentinfra.kube.jr2_status_info
  - module: agentinfra.kube.substrate_status_info
  - module: agentinfra.kube.registration_status_info
"""

EXAMPLES = r"""
- name: Find the Instances
  agentinfra.kube.platforms_info:
  register: found
"""

RETURN = r"""
instances:
  description:
    - Each has C(name), C(namespace), C(state), C(version) and C(last_change).
    - The state is C(installed), C(torn down), C(being deleted), C(no Orchestrator) or C(unknown).
  type: list
  elements: dict
  returned: success
  sample:
    - name: support
      namespace: support
      state: installed
      version: 0.5.1
      last_change:
        time: '2026-12-29T09:30:00Z'
        user: system:serviceaccount:ops:deployer
        awx_user: null
        awx_job: null
        unsigned_time: null
substrate:
  description:
    - The install's C(state), C(version) and C(last_change), or null.
    - The state is C(installed), C(moving), C(torn down) or C(installed by another tool).
  type: dict
  returned: success
  sample:
    state: installed
    version: 0ab30264bcac
    last_change:
      time: '2026-12-29T09:30:00Z'
      user: system:serviceaccount:ops:deployer
      awx_user: null
      awx_job: null
      unsigned_time: null
owners:
  description: Each has a C(name), and the number of its C(records).
  type: list
  elements: dict
  returned: success
  sample: [{name: billing-team, records: 4}]
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import CONNECTION_OPTIONS, ROLE_OPTIONS
from ..module_utils._core.task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._overview.platforms import list_platforms

    return list_platforms


OPERATION = Operation({**CONNECTION_OPTIONS, **ROLE_OPTIONS}, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
