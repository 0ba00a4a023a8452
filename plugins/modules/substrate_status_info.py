#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: substrate_status_info
short_description: Judge the components of Agent Substrate
version_added: 0.1.0
description:
  - Judges the install against what the cluster has on record of it, so it needs no source and no secret variable.
  - It writes nothing but the asset check, whose pods run only on nodes that changed or were not in order, or on all
    with C(substrate_verify_assets). In check mode they never run.
  - A component that C(agentinfra_skip_checks) names is judged too, but it is not waited for and its C(wanted) is false.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.read_only
attributes:
  check_mode:
    details: It starts no pod of the asset check, and so writes nothing. It looks once, even with O(wait).
options:
  components:
    description:
      - The components to judge. The default is all of them.
      - C(objects) is every object on record. It is not waited for, and has an entry only for one that is out of order.
        That choice was added in 0.2.0.
    type: list
    elements: str
    choices:
      [definitions, keys, signer, database, api, migration, controller, atelet, router, egress, others, pools, sandbox,
        objects]
  wait:
    description: Wait until they are ready, and fail if they will not be.
    type: bool
    default: false
seealso:
  - module: agentinfra.kube.substrate_converge
  - module: agentinfra.kube.platforms_info
  - name: Agent Substrate
    description: The runtime for sandboxed agents that this module works with.
    link: https://github.com/agent-substrate/substrate
"""

EXAMPLES = r"""
- name: Wait for the pools and their assets
  agentinfra.kube.substrate_status_info:
    components: [pools, sandbox]
    wait: true
"""

RETURN = r"""
ready:
  description: Whether every component that is not skipped is ready.
  type: bool
  returned: success
  sample: true
components:
  description: Each has C(name), C(component), C(subject), C(state), C(reason), C(evidence) and C(wanted).
  type: list
  elements: dict
  returned: success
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
  description: The installed version.
  type: str
  returned: when one is installed
  sample: 0ab30264bcac
  version_added: 0.2.0
last_change:
  description:
    - The C(time), C(user), C(awx_user) and C(awx_job) of the last run that changed it. Null if none is recorded.
    - C(unsigned_time) is null, unless a run has written since then and left no name.
  type: dict
  returned: success
  sample:
    time: '2026-12-29T09:30:00Z'
    user: system:serviceaccount:ops:deployer
    awx_user: null
    awx_job: null
    unsigned_time: null
  version_added: 0.2.0
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import CONNECTION_OPTIONS, ROLE_OPTIONS
from ..module_utils._core.task import Task
from ..module_utils._substrate.names import COMPONENTS


def load() -> Callable[[Task], None]:
    from ..module_utils._substrate.status import status

    return status


OPERATION = Operation(
    {
        **CONNECTION_OPTIONS,
        **ROLE_OPTIONS,
        "components": {"type": "list", "elements": "str", "choices": [*COMPONENTS, "objects"]},
        "wait": {"type": "bool", "default": False},
    },
    load,
)

if __name__ == "__main__":
    OPERATION.run_as_module()
