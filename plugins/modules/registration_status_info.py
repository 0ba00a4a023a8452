#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: registration_status_info
short_description: Report the state of an owner's records
version_added: 0.1.0
description:
  - Judges the records that are listed, and those that the ledger has under C(registration_owner). It writes nothing.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.cluster.attributes
  - agentinfra.kube.cluster
"""

EXAMPLES = r"""
- name: Look at an owner's records
  agentinfra.kube.registration_status_info:
  vars:
    registration_owner: billing-team
  register: registered
"""

RETURN = r"""
ready:
  description: Whether every wanted record is ready.
  type: bool
  returned: success
components:
  description:
    - Each has C(name), C(component), C(subject), C(state), C(reason), C(evidence) and C(wanted).
    - A record that is no longer listed is not wanted.
  type: list
  elements: dict
  returned: success
protos:
  description: Under C(substrate) or C(ax), the proto's C(identity), its C(commit), and which C(check) was made.
  type: dict
  returned: when a server was reached
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import CONNECTION_OPTIONS, ROLE_OPTIONS
from ..module_utils._core.task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._registration.status import status

    return status


OPERATION = Operation({**CONNECTION_OPTIONS, **ROLE_OPTIONS}, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
