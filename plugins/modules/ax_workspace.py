#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ax_workspace
short_description: Register an AX Workspace
version_added: 0.1.0
description:
  - Creates or updates the Workspace, unless someone else wrote the one that is there.
  - A Task whose Workspace is missing gets an empty folder, so a Workspace that a Task binds is never deleted.
  - AX has no reflection, so its proto is checked only by probing the RPCs and by reading each write back.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.registration
  - agentinfra.kube.registration.record
  - agentinfra.kube.cluster
"""

EXAMPLES = r"""
- name: Register it
  agentinfra.kube.ax_workspace:
    owner: billing-team
    definition:
      metadata: {name: ledger-src, atespace: billing}
      spec:
        git: [{name: app, repo: "https://git.example.org/ledger.git", branch: main}]

- name: Delete it
  agentinfra.kube.ax_workspace:
    owner: billing-team
    atespace: billing
    name: ledger-src
    state: absent
"""

RETURN = r"""
digest:
  description: The canonical digest of the definition.
  type: str
  returned: when one record is present
records:
  description:
    - Each record's C(kind), C(atespace), C(name), C(outcome), C(reason), C(digest), C(identity) and C(proto).
    - An outcome is V(created), V(updated), V(unchanged), V(deleted) or V(kept).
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
from functools import partial

from ..module_utils._core.operation import Operation
from ..module_utils._core.task import Task
from ..module_utils._registration.inputs.specs import RECORD_OPTIONS


def load() -> Callable[[Task], None]:
    from ..module_utils._registration.record_modules import manage

    return partial(manage, "Workspace")


OPERATION = Operation(RECORD_OPTIONS, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
