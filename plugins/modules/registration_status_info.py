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
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.read_only
seealso:
  - module: agentinfra.kube.registration_converge
  - module: agentinfra.kube.actor_template_info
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
  sample: true
components:
  description:
    - Each has C(name), C(component), C(subject), C(state), C(reason), C(evidence) and C(wanted).
    - A record that is no longer listed is not wanted.
  type: list
  elements: dict
  returned: success
  sample:
    - name: Gateway billing/git-only
      component: Gateway billing/git-only
      subject: Gateway billing/git-only
      state: ready
      reason: AX has it as registered
      evidence: {kind: Gateway, atespace: billing, name: git-only, owner: billing-team}
      wanted: true
protos:
  description: Under C(substrate) or C(ax), the proto's C(identity), its C(commit), and which C(check) was made.
  type: dict
  returned: when a server was reached
  sample:
    ax:
      identity: sha256:148de9c5a7a44d19e56cd9ae1a554bf67847afb0c58f6e12fa29ac7ddfca9940
      commit: d8ed0fe38bceb7842d3c47817d53d16ccdfcb601
      check: 'weaker: AX has no reflection, so its RPCs are probed and every write is read back'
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
