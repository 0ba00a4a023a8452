#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: actor_template
short_description: Register a Substrate ActorTemplate
version_added: 0.1.0
description:
  - An ActorTemplate describes the containers of an actor, a sandboxed workload that Agent Substrate runs.
  - Creates the template unless it is already there as recorded. It then waits for the golden snapshot, which is the
    state that new actors start from.
  - A template cannot change. A definition that differs is refused, naming the fields.
  - The server's proto is compared with the source's before any write. Values under C(env) are never shown.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.registration
  - agentinfra.kube.registration.record
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.records
options:
  delete_golden_snapshot:
    description:
      - With O(state=absent), consent to destroy the template's golden snapshot, as deleting a template always does.
      - Without it, a template that has a snapshot or is making one is kept, with a warning.
      - A template that an actor or a Tag in any atespace depends on is refused all the same.
    type: bool
    default: false
seealso:
  - module: agentinfra.kube.actor_template_info
  - module: agentinfra.kube.registration_converge
  - name: Agent Substrate
    description: The runtime for sandboxed agents that this module works with.
    link: https://github.com/agent-substrate/substrate
"""

EXAMPLES = r"""
- name: Register it
  agentinfra.kube.actor_template:
    owner: billing-team
    definition: "{{ lookup('ansible.builtin.file', 'invoice-bot-3.yaml') }}"

- name: Delete it with its golden snapshot, if no actor uses it
  agentinfra.kube.actor_template:
    owner: billing-team
    atespace: billing
    name: invoice-bot-3
    state: absent
    delete_golden_snapshot: true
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
    - kind: ActorTemplate
      atespace: billing
      name: invoice-bot-3
      outcome: created
      digest: sha256:18ac3e7343f016890c510e93f935261169d9e3f565436429830faf0934f4f8e4
      identity: 6f0c1d52-8a3e-4b57-9d21-3c7e5a90b4f8
      proto: sha256:148de9c5a7a44d19e56cd9ae1a554bf67847afb0c58f6e12fa29ac7ddfca9940
readiness:
  description: Each record's C(state) and C(reason).
  type: list
  elements: dict
  returned: when it waited
  sample:
    - {kind: ActorTemplate, atespace: billing, name: invoice-bot-3, state: ready, reason: its golden snapshot is made}
undone:
  description: The records that a rollback restored or removed.
  type: list
  elements: dict
  returned: after a rollback
  sample:
    - kind: ActorTemplate
      atespace: billing
      name: invoice-bot-3
      what: ActorTemplate billing/invoice-bot-3
      reason: it was removed again
kept:
  description: The records that a rollback left, each with C(what) and C(reason).
  type: list
  elements: dict
  returned: after a rollback
  sample:
    - kind: ActorTemplate
      atespace: billing
      name: invoice-bot-3
      what: ActorTemplate billing/invoice-bot-3
      reason: it may have been written. The next run finds out
protos:
  description: Under C(substrate) or C(ax), the proto's C(identity), its C(commit), and which C(check) was made.
  type: dict
  returned: when a server was reached
  sample:
    substrate:
      identity: sha256:148de9c5a7a44d19e56cd9ae1a554bf67847afb0c58f6e12fa29ac7ddfca9940
      commit: 0ab30264bcac18b312ed49222e40d7ea42a0aa6b
      check: 'exact: the server''s reflection equals the source''s proto'
"""

from collections.abc import Callable
from functools import partial

from ..module_utils._core.operation import Operation
from ..module_utils._core.task import Task
from ..module_utils._registration.inputs.specs import RECORD_OPTIONS


def load() -> Callable[[Task], None]:
    from ..module_utils._registration.record_modules import manage

    return partial(manage, "ActorTemplate")


OPERATION = Operation({**RECORD_OPTIONS, "delete_golden_snapshot": {"type": "bool", "default": False}}, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
