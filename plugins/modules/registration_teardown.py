#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: registration_teardown
short_description: Remove an owner's records
version_added: 0.1.0
description:
  - Deletes what the ledger has under C(registration_owner), if it is still as recorded.
  - Templates with a golden snapshot, records that an actor, a Tag or a Task needs, and those out of reach are kept.
  - Deleting a Model does not revoke its key.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.cluster.refuse_only
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.records
seealso:
  - module: agentinfra.kube.registration_converge
  - module: agentinfra.kube.actor_template
"""

EXAMPLES = r"""
- name: Remove an owner's records
  agentinfra.kube.registration_teardown:
  vars:
    registration_owner: billing-team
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
    - An outcome is V(created), V(updated), V(unchanged), V(deleted) or V(kept).
  type: list
  elements: dict
  returned: unless the batch was refused or rolled back
  sample:
    - kind: Gateway
      atespace: billing
      name: git-only
      outcome: deleted
      digest: sha256:18ac3e7343f016890c510e93f935261169d9e3f565436429830faf0934f4f8e4
kept:
  description: The records that were kept and the keys that were not revoked, each with C(what) and C(reason).
  type: list
  elements: dict
  returned: success
  sample:
    - what: Workspace billing/ledger-src
      reason: 'these Tasks bind it, and would get an empty folder without it: nightly'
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
    from ..module_utils._registration.teardown import teardown

    return teardown


OPERATION = Operation({**CONNECTION_OPTIONS, **ROLE_OPTIONS, **REFUSE_ONLY}, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
