#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ax_workspace_info
short_description: List AX Workspaces
version_added: 0.1.0
description:
  - Returns every owner's Workspaces and unrecorded ones, each with its readiness and its canonical digest.
  - Logins in URLs are hidden.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.registration
  - agentinfra.kube.registration.info
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.read_only
seealso:
  - module: agentinfra.kube.ax_workspace
  - module: agentinfra.kube.registration_status_info
  - name: AX
    description: The orchestrator of agents' tasks that runs on Agent Substrate.
    link: https://github.com/google/ax
"""

EXAMPLES = r"""
- name: List an atespace's Workspaces
  agentinfra.kube.ax_workspace_info:
    atespace: billing
  register: found
"""

RETURN = r"""
records:
  description:
    - Each record's C(kind), C(atespace), C(name), C(state), C(reason), C(digest), C(identity) and C(definition).
    - From the ledger, its C(owner) and C(proto), or null, and whether it is still C(as_recorded).
  type: list
  elements: dict
  returned: success
  sample:
    - kind: Workspace
      atespace: billing
      name: ledger-src
      state: ready
      reason: AX has it as registered
      digest: sha256:18ac3e7343f016890c510e93f935261169d9e3f565436429830faf0934f4f8e4
      identity: '2026-12-29T09:30:00Z'
      owner: billing-team
      proto: sha256:148de9c5a7a44d19e56cd9ae1a554bf67847afb0c58f6e12fa29ac7ddfca9940
      as_recorded: true
      definition:
        metadata: {name: ledger-src, atespace: billing}
        spec:
          git:
            - {name: app, repo: 'https://git.example.org/ledger.git', branch: main}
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
from ..module_utils._registration.inputs.specs import INFO_OPTIONS


def load() -> Callable[[Task], None]:
    from ..module_utils._registration.record_modules import look_up

    return partial(look_up, "Workspace")


OPERATION = Operation(INFO_OPTIONS, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
