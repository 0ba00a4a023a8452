#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: actor_template_info
short_description: List Substrate ActorTemplates
version_added: 0.1.0
description:
  - Returns every owner's ActorTemplates and unrecorded ones, each with its readiness and its canonical digest.
  - Values under C(env) are hidden.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.registration
  - agentinfra.kube.registration.info
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.read_only
seealso:
  - module: agentinfra.kube.actor_template
  - module: agentinfra.kube.registration_status_info
  - name: Agent Substrate
    description: The runtime for sandboxed agents that this module works with.
    link: https://github.com/agent-substrate/substrate
"""

EXAMPLES = r"""
- name: List an atespace's ActorTemplates
  agentinfra.kube.actor_template_info:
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
    - kind: ActorTemplate
      atespace: billing
      name: invoice-bot-3
      state: ready
      reason: its golden snapshot is made
      digest: sha256:18ac3e7343f016890c510e93f935261169d9e3f565436429830faf0934f4f8e4
      identity: 6f0c1d52-8a3e-4b57-9d21-3c7e5a90b4f8
      owner: billing-team
      proto: sha256:148de9c5a7a44d19e56cd9ae1a554bf67847afb0c58f6e12fa29ac7ddfca9940
      as_recorded: true
      definition:
        metadata: {name: invoice-bot-3, atespace: billing}
        workerSelector:
          matchLabels: {tier: general}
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
from ..module_utils._registration.inputs.specs import INFO_OPTIONS


def load() -> Callable[[Task], None]:
    from ..module_utils._registration.record_modules import look_up

    return partial(look_up, "ActorTemplate")


OPERATION = Operation(INFO_OPTIONS, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
