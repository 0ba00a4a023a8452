#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: substrate_move
short_description: Upgrade Agent Substrate node by node, or roll it back
version_added: 0.1.0
description:
  - It takes the variables of the role C(agentinfra.kube.substrate). A rerun goes on from wherever it stopped.
  - It never suspends an actor. It drains each node, and waits for the application to do so.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.objects
attributes:
  check_mode:
    details: >-
      It lists every step in RV(plan), and takes none. To see that the server can drain, it asks it to drain a worker
      that does not exist.
  diff_mode:
    support: partial
    details: >-
      It shows the Kubernetes objects with Secrets' values hidden, but not the drains or the database's migration.
options:
  direction:
    description:
      - V(upgrade) goes to the version in the variables. With C(substrate_retire) it only removes the one before.
      - V(rollback) undoes a finished or unfinished upgrade, by what the cluster has on record. The schema stays.
    type: str
    choices: [upgrade, rollback]
    required: true
  hand_over:
    description: Return whenever drained nodes still have actors, so that the play can run C(substrate_drain_tasks).
    type: bool
    default: false
  drained:
    description: The nodes for which the play has just run those tasks. Their actors are now waited for.
    type: list
    elements: str
seealso:
  - module: agentinfra.kube.substrate_converge
  - module: agentinfra.kube.substrate_status_info
  - module: agentinfra.kube.backup
"""

EXAMPLES = r"""
- name: Show every step of an upgrade
  agentinfra.kube.substrate_move:
    direction: upgrade
  check_mode: true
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
      outcome: updated
      layer: api
node_label:
  description: The label that node-pool templates should carry, as C(key=value).
  type: str
  returned: success
  sample: ate.dev/substrate-version=0ab30264bcac
blockers:
  description: The actors in the way, each with C(atespace), C(name), C(state), C(node) and C(pod).
  type: list
  elements: dict
  returned: when actors stopped the run
  sample: [{atespace: billing, name: invoice-17, state: RUNNING, node: node1, pod: workers/general-7d9c6b5f48-x2k4p}]
plan:
  description: Every step, with C(action), C(subject) and C(text).
  type: list
  elements: dict
  returned: in check mode
  sample: [{action: drain, subject: node1, text: drain the workers of node node1}]
drain:
  description:
    - C(nodes) lists each drained C(node) with the C(actors) that the application must suspend on it.
    - C(node) and C(actors) repeat the first entry. C(nodes_left) counts the nodes that have yet to move.
  type: dict
  returned: when it stops for the drain tasks
  sample:
    node: node1
    actors:
      - {atespace: billing, name: invoice-17, state: RUNNING, node: node1, pod: workers/general-7d9c6b5f48-x2k4p}
    nodes:
      - node: node1
        actors:
          - {atespace: billing, name: invoice-17, state: RUNNING, node: node1, pod: workers/general-7d9c6b5f48-x2k4p}
    nodes_left: 2
records:
  description: The C(counts) of each kind before and after, and the records that are C(missing) or newly C(crashed).
  type: dict
  returned: when it finishes
  sample: {counts: {actors: {before: 12, retained: 12, observed: 12}}, missing: [], crashed: []}
losses:
  description:
    - What the run destroyed or replaced that cannot be made again, or what it was refused for.
    - Each entry has a C(name), its C(cost), a C(remedy), and the variable or action that gave C(consent).
  type: list
  elements: dict
  returned: when there is a loss
  sample:
    - name: substrate-providers-3f9a1c07
      cost: ConfigMap ate-system/ate-api-authentication would lose the login provider staff (https://login.example.com),
        whose users would be locked out.
      remedy: To keep it, copy its entry to substrate_jwt_providers.
      consent: agentinfra_accept_loss
  version_added: 0.2.0
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import CONNECTION_OPTIONS, ROLE_OPTIONS
from ..module_utils._core.task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._substrate.rollback import rollback
    from ..module_utils._substrate.upgrade import upgrade

    return lambda task: (upgrade if task.params["direction"] == "upgrade" else rollback)(task)


OPERATION = Operation(
    {
        **CONNECTION_OPTIONS,
        **ROLE_OPTIONS,
        "direction": {"type": "str", "choices": ["upgrade", "rollback"], "required": True},
        "hand_over": {"type": "bool", "default": False},
        "drained": {"type": "list", "elements": "str"},
    },
    load,
)

if __name__ == "__main__":
    OPERATION.run_as_module()
