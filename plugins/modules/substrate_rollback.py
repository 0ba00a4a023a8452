#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: substrate_rollback
short_description: Undo an upgrade of Agent Substrate
version_added: 0.1.0
description:
  - Goes back from a finished or unfinished upgrade, with the same draining, by what the cluster has on record.
  - It leaves the schema as it is, and fails if a record is missing or newly crashed afterwards.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.substrate.move
  - agentinfra.kube.cluster.attributes
  - agentinfra.kube.cluster
"""

EXAMPLES = r"""
- name: Go back
  agentinfra.kube.substrate_rollback:
"""

RETURN = r"""
objects:
  description: One entry for each object, as M(agentinfra.kube.apply) returns it, with its stage as C(layer).
  type: list
  elements: dict
  returned: success
node_label:
  description: The label that node-pool templates should carry, as C(key=value).
  type: str
  returned: success
blockers:
  description: The actors in the way, each with C(atespace), C(name), C(state), C(node) and C(pod).
  type: list
  elements: dict
  returned: when actors stopped the run
plan:
  description: Every step, with C(action), C(subject) and C(text).
  type: list
  elements: dict
  returned: in check mode
drain:
  description: The drained C(node), the C(actors) in the way on it, and C(nodes_left).
  type: dict
  returned: when it stops for the drain tasks
records:
  description: The C(counts) of each kind before and after, and the records that are C(missing) or newly C(crashed).
  type: dict
  returned: when it finishes
"""

from collections.abc import Callable

from ..module_utils._operation import Operation
from ..module_utils._specs import CONNECTION_OPTIONS, ROLE_OPTIONS
from ..module_utils._substrate.options import MOVE_OPTIONS
from ..module_utils._task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._substrate.move.rollback import rollback

    return rollback


OPERATION = Operation({**CONNECTION_OPTIONS, **ROLE_OPTIONS, **MOVE_OPTIONS}, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
