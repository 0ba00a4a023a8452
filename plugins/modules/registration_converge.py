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
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.records
options:
  step:
    description: V(check) only verifies the libraries, the sources and the documents. It needs no cluster.
    type: str
    choices: [check, converge]
    default: converge
seealso:
  - module: agentinfra.kube.registration_status_info
  - module: agentinfra.kube.registration_teardown
  - module: agentinfra.kube.actor_template
  - module: agentinfra.kube.ax_workspace
  - module: agentinfra.kube.ax_gateway
  - module: agentinfra.kube.ax_model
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
  sample: 64879f7d6b960a01
  version_added: 0.2.0
records:
  description:
    - Each record's C(kind), C(atespace), C(name), C(outcome), C(reason), C(digest), C(identity) and C(proto).
    - An outcome is V(created), V(updated), V(unchanged), V(deleted), V(skipped) or V(kept).
  type: list
  elements: dict
  returned: unless the batch was refused or rolled back
  sample:
    - kind: Gateway
      atespace: billing
      name: git-only
      outcome: created
      digest: sha256:18ac3e7343f016890c510e93f935261169d9e3f565436429830faf0934f4f8e4
      identity: '2026-12-29T09:30:00Z'
      proto: sha256:148de9c5a7a44d19e56cd9ae1a554bf67847afb0c58f6e12fa29ac7ddfca9940
readiness:
  description: Each record's C(state) and C(reason).
  type: list
  elements: dict
  returned: when it waited
  sample: [{kind: Gateway, atespace: billing, name: git-only, state: ready, reason: AX has it as registered}]
undone:
  description: The records that a rollback restored or removed.
  type: list
  elements: dict
  returned: after a rollback
  sample:
    - {kind: Gateway, atespace: billing, name: git-only, what: Gateway billing/git-only, reason: it was removed again}
kept:
  description: The records that a rollback left, each with C(what) and C(reason).
  type: list
  elements: dict
  returned: after a rollback
  sample:
    - kind: Gateway
      atespace: billing
      name: git-only
      what: Gateway billing/git-only
      reason: it may have been written. The next run finds out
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
