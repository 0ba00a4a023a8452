#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fail_on_change
short_description: Fail a check run whose plans would change something
version_added: 0.2.0
description:
  - With C(agentinfra_fail_on_change), it fails if a plan that the roles have shown for this host has anything to do.
  - The collection's playbooks end with it. End your own with it too, so that every plan is shown first.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.read_only
attributes:
  check_mode:
    details: It is meant for check mode, and judges only the plans that earlier tasks have made.
seealso:
  - module: agentinfra.kube.jr2_converge
  - module: agentinfra.kube.substrate_converge
  - module: agentinfra.kube.registration_converge
"""

EXAMPLES = r"""
- name: Fail if anything would change
  agentinfra.kube.fail_on_change:
"""

RETURN = r"""
msg:
  description: What would change, with one line for each object or other piece of work.
  type: str
  returned: when C(agentinfra_fail_on_change) is set
  sample: Nothing would change.
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import ROLE_OPTIONS
from ..module_utils._core.task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._core.drift import fail_on_change

    return fail_on_change


OPERATION = Operation(ROLE_OPTIONS, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
