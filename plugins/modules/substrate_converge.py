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
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.objects
seealso:
  - module: agentinfra.kube.substrate_status_info
  - module: agentinfra.kube.substrate_move
  - module: agentinfra.kube.substrate_teardown
  - name: Agent Substrate
    description: The runtime for sandboxed agents that this module works with.
    link: https://github.com/agent-substrate/substrate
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
  sample: 64879f7d6b960a01
  version_added: 0.2.0
objects:
  description: One entry for each object, as M(agentinfra.kube.apply) returns it, with its stage as C(layer).
  type: list
  elements: dict
  returned: success
  sample:
    - api_version: apps/v1
      kind: Deployment
      namespace: ate-system
      name: ate-api-server
      outcome: created
      layer: api
components:
  description: Each has C(name), C(component), C(subject), C(state), C(reason), C(evidence) and C(wanted).
  type: list
  elements: dict
  returned: when it waited
  sample:
    - name: pools
      component: pools
      subject: WorkerPool workers/general
      state: ready
      reason: 2 of 2 workers are ready and registered, at version 0ab30264bcac
      evidence: {}
      wanted: true
node_label:
  description: The label that node-pool templates should carry, as C(key=value).
  type: str
  returned: success
  sample: ate.dev/substrate-version=0ab30264bcac
version:
  description: The name of the installed version, which is C(substrate_version).
  type: str
  returned: success
  sample: 0ab30264bcac
kept:
  description: The SandboxConfigs that are no longer listed and cannot go yet, each with C(what) and C(reason).
  type: list
  elements: dict
  returned: when there are any
  sample: [{what: SandboxConfig gvisor-old, reason: the retained templates billing/invoice-bot-2 name it}]
  version_added: 0.2.0
blockers:
  description: The actors in the way, each with C(atespace), C(name), C(state), C(node) and C(pod).
  type: list
  elements: dict
  returned: when actors stopped the run
  sample: [{atespace: billing, name: invoice-17, state: RUNNING, node: node1, pod: workers/general-7d9c6b5f48-x2k4p}]
losses:
  description:
    - What the run destroyed or replaced that cannot be made again, or what it was refused for.
    - Each entry has a C(name), its C(cost), a C(remedy), and the variable or action that gave C(consent).
  type: list
  elements: dict
  returned: when there is a loss
  sample:
    - name: actor-id-ca-pool-3f9a1c07
      cost: Secret ate-system/actor-id-ca-pool is gone, so it is made anew. What the old one signed is now
        untrusted.
      remedy: ''
      consent: the deletion of its Secret
  version_added: 0.2.0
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
