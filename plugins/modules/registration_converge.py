#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: registration_converge
short_description: Converge an owner's ActorTemplates and AX records
version_added: 0.1.0
description:
  - The module behind the role C(registration). It reads the play's C(registration_*) variables.
  - Both servers are planned together, and a failed batch is rolled back. Records that a list no longer has are removed.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.cluster.refuse_only
  - agentinfra.kube.cluster.attributes
  - agentinfra.kube.cluster
options:
  step:
    description: V(check) only verifies the libraries, the sources and the documents. It needs no cluster.
    type: str
    choices: [check, converge]
    default: converge
"""

EXAMPLES = r"""
- name: Converge the AX records
  agentinfra.kube.registration_converge:
  vars:
    registration_owner: billing-team
    registration_ax: "{{ lookup('ansible.builtin.file', 'ax.yaml') }}"
"""

RETURN = r"""
plan_digest:
  description: The digest of the plan, for C(agentinfra_expect_plan).
  type: str
  returned: once there is a plan
records:
  description:
    - Each record's C(kind), C(atespace), C(name), C(outcome), C(reason), C(digest), C(identity) and C(proto).
    - An outcome is V(created), V(updated), V(unchanged), V(deleted), V(skipped) or V(kept).
  type: list
  elements: dict
  returned: unless the batch was refused or rolled back
readiness:
  description: Each record's C(state) and C(reason).
  type: list
  elements: dict
  returned: when it waited
undone:
  description: The records that a rollback restored or removed.
  type: list
  elements: dict
  returned: after a rollback
kept:
  description: The records that a rollback left, each with C(what) and C(reason).
  type: list
  elements: dict
  returned: after a rollback
protos:
  description: Under C(substrate) or C(ax), the proto's C(identity), its C(commit), and which C(check) was made.
  type: dict
  returned: when a server was reached
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import CONNECTION_OPTIONS, REFUSE_ONLY, ROLE_OPTIONS
from ..module_utils._core.task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._registration.converge import converge

    return converge


OPERATION = Operation(
    {
        **CONNECTION_OPTIONS,
        **ROLE_OPTIONS,
        **REFUSE_ONLY,
        "step": {"type": "str", "choices": ["check", "converge"], "default": "converge"},
    },
    load,
)

if __name__ == "__main__":
    OPERATION.run_as_module()
