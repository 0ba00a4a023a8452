#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: substrate_converge
short_description: Install or repair Agent Substrate
version_added: 0.1.0
description:
  - Verifies the source, checks the cluster, writes the stages that differ in order, and waits until actors can run.
  - It takes the variables of the role C(agentinfra.kube.substrate). An unchanged run writes nothing.
  - It refuses an install at another version, and any change to a pool that would crash an actor.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.cluster.refuse_only
  - agentinfra.kube.cluster.attributes
  - agentinfra.kube.cluster
"""

EXAMPLES = r"""
- name: Install Substrate
  agentinfra.kube.substrate_converge:
  vars:
    substrate_images: "{{ built_images }}"
    substrate_worker_pools:
      - {name: general, namespace: workers, replicas: 4}
"""

RETURN = r"""
plan_digest:
  description: The digest of the plan, for C(agentinfra_expect_plan).
  type: str
  returned: once there is a plan
objects:
  description: One entry for each object, as M(agentinfra.kube.apply) returns it, with its stage as C(layer).
  type: list
  elements: dict
  returned: success
components:
  description: Each has C(name), C(component), C(subject), C(state), C(reason), C(evidence) and C(wanted).
  type: list
  elements: dict
  returned: when it waited
node_label:
  description: The label that node-pool templates should carry, as C(key=value).
  type: str
  returned: success
version:
  description: The version.
  type: str
  returned: success
kept:
  description: The SandboxConfigs that are no longer listed and cannot go yet, each with C(what) and C(reason).
  type: list
  elements: dict
  returned: when there are any
blockers:
  description: The actors in the way, each with C(atespace), C(name), C(state), C(node) and C(pod).
  type: list
  elements: dict
  returned: when actors stopped the run
losses:
  description:
    - What the run destroyed or replaced that cannot be made again, or what it was refused for.
    - Each entry has a C(name), its C(cost), a C(remedy), and the variable or deed that gave C(consent).
  type: list
  elements: dict
  returned: when there is a loss
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import CONNECTION_OPTIONS, REFUSE_ONLY, ROLE_OPTIONS
from ..module_utils._core.task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._substrate.converge import converge

    return converge


OPERATION = Operation({**CONNECTION_OPTIONS, **ROLE_OPTIONS, **REFUSE_ONLY}, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
