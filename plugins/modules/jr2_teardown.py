#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: jr2_teardown
short_description: Remove a jr2 Instance, or jr2's operator
version_added: 0.1.0
description:
  - Removes the parts V(jr2) and V(operator), if C(agentinfra_teardown) names them.
  - The Instance's namespace, volumes and keys stay unless C(agentinfra_purge) is set.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.objects
seealso:
  - module: agentinfra.kube.backup
  - module: agentinfra.kube.jr2_converge
"""

EXAMPLES = r"""
- name: Stop an Instance and keep its data
  agentinfra.kube.jr2_teardown:
  vars:
    jr2_name: support
    agentinfra_teardown: [jr2]
"""

RETURN = r"""
plan_digest:
  description: The digest of the plan, for C(agentinfra_expect_plan).
  type: str
  returned: once there is a plan
  sample: 64879f7d6b960a01
  version_added: 0.2.0
instance:
  description: The Instance's name.
  type: str
  returned: success
  sample: support
objects:
  description: One entry for each object, as M(agentinfra.kube.apply) returns them.
  type: list
  elements: dict
  returned: once the input is accepted
  sample: [{api_version: apps/v1, kind: Deployment, namespace: support, name: jr2-orchestrator, outcome: deleted}]
parts:
  description: The parts that C(agentinfra_teardown) names, as a list.
  type: list
  elements: str
  returned: success
  sample: [jr2]
kept:
  description: The objects that stay, each with C(what) and C(reason).
  type: list
  elements: dict
  returned: success
  sample:
    - what: PersistentVolumeClaim support/jr2-state
      reason: site.yml resumes the Instance from it; agentinfra_purge deletes it
losses:
  description:
    - What the run destroyed or replaced that cannot be made again, or what it was refused for.
    - Each entry has a C(name), its C(cost), a C(remedy), and the variable or action that gave C(consent).
  type: list
  elements: dict
  returned: when there is a loss
  sample:
    - name: sandboxes-3f9a1c07
      cost: 'These Sandboxes are deleted, with the work that they have not pushed: ws-1.'
      remedy: ''
      consent: jr2_force_teardown
  version_added: 0.2.0
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import CONNECTION_OPTIONS, ROLE_OPTIONS
from ..module_utils._core.task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._jr2.teardown import teardown

    return teardown


OPERATION = Operation({**CONNECTION_OPTIONS, **ROLE_OPTIONS}, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
