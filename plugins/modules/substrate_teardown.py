#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: substrate_teardown
short_description: Remove Agent Substrate and keep its data
version_added: 0.1.0
description:
  - Revokes protocol, egress and Secret access, and checks that each is gone.
  - It keeps the database, snapshots, node state and key pools. It refuses while an actor is awake or anyone else's
    pool exists.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.cluster.refuse_only
  - agentinfra.kube.cluster.attributes
  - agentinfra.kube.cluster
"""

EXAMPLES = r"""
- name: Tear Substrate down
  agentinfra.kube.substrate_teardown:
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
kept:
  description: What stays, each with C(what) and C(reason).
  type: list
  elements: dict
  returned: success
revoked:
  description: Each kind of access that was checked to be gone.
  type: list
  elements: str
  returned: outside check mode
blockers:
  description: The actors in the way, each with C(atespace), C(name), C(state), C(node) and C(pod).
  type: list
  elements: dict
  returned: when actors stopped the run
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import CONNECTION_OPTIONS, REFUSE_ONLY, ROLE_OPTIONS
from ..module_utils._core.task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._substrate.teardown import teardown

    return teardown


OPERATION = Operation({**CONNECTION_OPTIONS, **ROLE_OPTIONS, **REFUSE_ONLY}, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
