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
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.objects
options:
  refuse_only:
    description: Only fail if the teardown would be refused, and otherwise do nothing.
    type: bool
    default: false
seealso:
  - module: agentinfra.kube.registration_teardown
  - module: agentinfra.kube.backup
  - module: agentinfra.kube.substrate_converge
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
      outcome: deleted
      layer: api
kept:
  description: What stays, each with C(what) and C(reason).
  type: list
  elements: dict
  returned: success
  sample: [{what: Namespace ate-system, reason: 'it can hold data, and others'' objects'}]
revoked:
  description: Each kind of access that was checked to be gone.
  type: list
  elements: str
  returned: outside check mode
  sample: ['protocol access: the API server''s pods and its Service are gone']
blockers:
  description: The actors in the way, each with C(atespace), C(name), C(state), C(node) and C(pod).
  type: list
  elements: dict
  returned: when actors stopped the run
  sample: [{atespace: billing, name: invoice-17, state: RUNNING, node: node1, pod: workers/general-7d9c6b5f48-x2k4p}]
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
