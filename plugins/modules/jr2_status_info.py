#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: jr2_status_info
short_description: Report the state of a jr2 Instance
version_added: 0.1.0
description:
  - Judges the workloads, the current Assembly, the held certificates and every other object of the Instance
    C(jr2_name).
  - It writes nothing, and reads no secret variable.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.read_only
seealso:
  - module: agentinfra.kube.jr2_converge
  - module: agentinfra.kube.platforms_info
  - name: jr2
    description: The orchestrator of AI-agent workflows that this module manages.
    link: https://github.com/snapwich/jr2
"""

EXAMPLES = r"""
- name: Look at an Instance
  agentinfra.kube.jr2_status_info:
  vars:
    jr2_name: support
  register: support
"""

RETURN = r"""
instance:
  description: The Instance's name.
  type: str
  returned: success
  sample: support
ready:
  description: Whether every component is ready.
  type: bool
  returned: success
  sample: true
components:
  description:
    - Each has C(name), C(component), C(subject), C(state), C(reason), C(evidence) and C(wanted).
    - A certificate's evidence has C(days_left).
    - Any other object that is out of order has an entry named C(objects), with the object as its C(subject).
  type: list
  elements: dict
  returned: success
  sample:
    - name: orchestrator
      component: orchestrator
      subject: Deployment support/jr2-orchestrator
      state: ready
      reason: 1 of 1 replicas are updated and available
      evidence: {wanted: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}
      wanted: true
assembly:
  description: The current Assembly's C(hash) and C(workflows), or null.
  type: dict
  returned: success
  sample: {hash: ca978112ca1b, workflows: [greet]}
version:
  description: The version of jr2 that is deployed, or null.
  type: str
  returned: success
  sample: 0.5.1
  version_added: 0.2.0
live_runs:
  description: How many runs have not ended, or null if the Orchestrator could not be asked.
  type: int
  returned: success
  sample: 2
  version_added: 0.2.0
sandboxes:
  description: The names of the Sandboxes.
  type: list
  elements: str
  returned: success
  sample: [ws-1]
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


def load() -> Callable[[Task], None]:
    from ..module_utils._jr2.status import status

    return status


OPERATION = Operation({**CONNECTION_OPTIONS, **ROLE_OPTIONS}, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
