#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: jr2_converge
short_description: Do one step of a jr2 Instance's converge
version_added: 0.1.0
description:
  - The module behind the role C(agentinfra.kube.jr2) and its layer roles, which are the way to use it.
  - It reads the play's C(jr2_*) and C(agentinfra_*) variables.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.cluster.attributes
  - agentinfra.kube.cluster
options:
  step:
    description: V(plan) begins a run, and V(finish) prunes and ends it. A layer with no O(run) does both for itself.
    type: str
    required: true
    choices:
      - plan
      - priority_classes
      - provider_preflight
      - operator
      - held_pki
      - orchestrator
      - instance_harness
      - effector
      - assembly
      - finish
  run:
    description: The previous step's RV(run).
    type: dict
    default: {}
  may_finish:
    description:
      - Lets the step V(plan) do the whole run, if that only updates objects and C(agentinfra_wait) is off.
      - It is ignored while tags are selected or skipped, since they can leave a layer out.
    type: bool
    default: false
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Converge only the held PKI
  agentinfra.kube.jr2_converge:
    step: held_pki
  vars:
    jr2_name: support
"""

RETURN = r"""
plan_digest:
  description: The digest of the plan, for C(agentinfra_expect_plan).
  type: str
  returned: once there is a plan
instance:
  description: The Instance's name.
  type: str
  returned: success
objects:
  description: This step's objects, as M(agentinfra.kube.apply) returns them, each with its C(layer).
  type: list
  elements: dict
  returned: when it read the cluster
plan:
  description: The objects that the run will create, update or delete.
  type: list
  elements: dict
  returned: from the plan step
run:
  description: What the next step needs. Its content can change in any release.
  type: dict
  returned: from every step but the last
changes:
  description: The objects of the whole run whose outcome is not V(unchanged).
  type: list
  elements: dict
  returned: from the last step
any_changed:
  description: Whether any step of the run changed something.
  type: bool
  returned: from the last step
assembly:
  description: The Assembly's C(hash), C(workflows) and C(outcome), V(published) or V(unchanged). Null if none was.
  type: dict
  returned: from the last step
orchestrator:
  description:
    - How to reach the Orchestrator. It has its C(url) inside the cluster, and its C(namespace), C(service) and C(port).
    - C(token_from) has the C(name) and C(key) of the Secret that holds the Instance token. The token is never returned.
  type: dict
  returned: from the last step
  sample:
    url: http://jr2-orchestrator.support.svc:4000
    namespace: support
    service: jr2-orchestrator
    port: 4000
    token_from: {name: jr2-instance, key: JR2_INSTANCE_TOKEN}
built_images:
  description: The build contexts whose images this run built, or in check mode would build.
  type: list
  elements: str
  returned: from the last step
deploy_keys:
  description: The public half of each deploy key that this run made, by its Secret's name.
  type: dict
  returned: from the last step
skipped_steps:
  description: The layers that were skipped because waits are off.
  type: list
  elements: str
  returned: from the last step
server:
  description: The API server's URL.
  type: str
  returned: once the input is accepted
losses:
  description:
    - What the run destroyed or replaced that cannot be made again, or what it was refused for.
    - Each entry has a C(name), its C(cost), a C(remedy), and the variable or deed that gave C(consent).
  type: list
  elements: dict
  returned: from the last step, and when a loss is refused
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import CONNECTION_OPTIONS, ROLE_OPTIONS
from ..module_utils._core.task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._jr2.converge import converge

    return converge


OPERATION = Operation(
    {
        **CONNECTION_OPTIONS,
        **ROLE_OPTIONS,
        "step": {
            "type": "str",
            "required": True,
            "choices": [
                "plan",
                "priority_classes",
                "provider_preflight",
                "operator",
                "held_pki",
                "orchestrator",
                "instance_harness",
                "effector",
                "assembly",
                "finish",
            ],
        },
        "run": {"type": "dict", "default": {}},
        "may_finish": {"type": "bool", "default": False},
    },
    load,
)

if __name__ == "__main__":
    OPERATION.run_as_module()
