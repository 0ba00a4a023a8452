#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ax_gateway_info
short_description: List AX Gateways
version_added: 0.1.0
description:
  - Returns every owner's Gateways and unrecorded ones, each with its readiness and its canonical digest.
  - Logins in URLs are hidden.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.registration
  - agentinfra.kube.registration.info
  - agentinfra.kube.cluster
"""

EXAMPLES = r"""
- name: List an atespace's Gateways
  agentinfra.kube.ax_gateway_info:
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
protos:
  description: Under C(substrate) or C(ax), the proto's C(identity), its C(commit), and which C(check) was made.
  type: dict
  returned: when a server was reached
"""

from collections.abc import Callable
from functools import partial

from ..module_utils._core.operation import Operation
from ..module_utils._core.task import Task
from ..module_utils._registration.inputs.specs import INFO_OPTIONS


def load() -> Callable[[Task], None]:
    from ..module_utils._registration.record_modules import look_up

    return partial(look_up, "Gateway")


OPERATION = Operation(INFO_OPTIONS, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
