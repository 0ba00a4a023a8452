#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: jr2_kit_push
short_description: Mirror jr2's images into a registry
version_added: 0.1.0
description:
  - Copies the three Kit images and the Custodian's into C(jr2_kit_registry), with every platform and the same digests.
  - An image is skipped only if the target has the same digest.
requirements:
  - skopeo
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.cluster.attributes
"""

EXAMPLES = r"""
- name: Mirror the images
  agentinfra.kube.jr2_kit_push:
  vars:
    jr2_kit_registry: registry.example.com/jr2
"""

RETURN = r"""
images:
  description: The mirrored references of C(harness), C(custodian), C(orchestrator) and C(operator).
  type: dict
  returned: success
copies:
  description: Each image's C(source), C(target), C(digest) and C(outcome).
  type: list
  elements: dict
  returned: success
registry:
  description: The target registry.
  type: str
  returned: success
version:
  description: The Kit's version.
  type: str
  returned: success
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import ROLE_OPTIONS
from ..module_utils._core.task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._jr2.kit_push import kit_push

    return kit_push


OPERATION = Operation(ROLE_OPTIONS, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
