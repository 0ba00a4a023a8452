#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ax_workspace
short_description: Register an AX Workspace
version_added: 0.1.0
description:
  - A Workspace lists the git repositories and tools that an AX Task, which is one agent's sandboxed job, starts with.
  - Creates or updates the Workspace, unless someone else wrote the one that is there.
  - A Task whose Workspace is missing gets an empty folder, so a Workspace that a Task binds is never deleted.
  - AX cannot describe its own API, so the module only probes the calls that it needs, and reads each write back.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.registration
  - agentinfra.kube.registration.record
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.records
seealso:
  - module: agentinfra.kube.ax_workspace_info
  - module: agentinfra.kube.registration_converge
  - name: AX
    description: The orchestrator of agents' tasks that runs on Agent Substrate.
    link: https://github.com/google/ax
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
  sample: 'sha256:18ac3e7343f016890c510e93f935261169d9e3f565436429830faf0934f4f8e4'
records:
  description:
    - Each record's C(kind), C(atespace), C(name), C(outcome), C(reason), C(digest), C(identity) and C(proto).
    - An outcome is V(created), V(updated), V(unchanged), V(deleted) or V(kept).
  type: list
  elements: dict
  returned: unless the batch was refused or rolled back
  sample:
    - kind: Workspace
      atespace: billing
      name: ledger-src
      outcome: created
      digest: sha256:18ac3e7343f016890c510e93f935261169d9e3f565436429830faf0934f4f8e4
      identity: '2026-12-29T09:30:00Z'
      proto: sha256:148de9c5a7a44d19e56cd9ae1a554bf67847afb0c58f6e12fa29ac7ddfca9940
readiness:
  description: Each record's C(state) and C(reason).
  type: list
  elements: dict
  returned: when it waited
  sample: [{kind: Workspace, atespace: billing, name: ledger-src, state: ready, reason: AX has it as registered}]
undone:
  description: The records that a rollback restored or removed.
  type: list
  elements: dict
  returned: after a rollback
  sample:
    - kind: Workspace
      atespace: billing
      name: ledger-src
      what: Workspace billing/ledger-src
      reason: it was removed again
kept:
  description: The records that a rollback left, each with C(what) and C(reason).
  type: list
  elements: dict
  returned: after a rollback
  sample:
    - kind: Workspace
      atespace: billing
      name: ledger-src
      what: Workspace billing/ledger-src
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
