#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: jr2_kit_push
short_description: Mirror jr2's images into a registry
version_added: 0.1.0
description:
  - Copies jr2's three images, and the Envoy image of its key-holding proxy, into C(jr2_kit_registry).
  - Each keeps every platform and its digest.
  - An image is skipped only if the target has the same digest.
requirements:
  - skopeo
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.attributes
attributes:
  check_mode:
    support: full
    details: It compares the digests, and copies nothing.
  diff_mode:
    support: none
    details: RV(copies) says what happens to each image.
seealso:
  - module: agentinfra.kube.jr2_converge
  - name: jr2
    description: The orchestrator of AI-agent workflows that this module manages.
    link: https://github.com/snapwich/jr2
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
  sample:
    harness: registry.example.com/jr2/jr2-harness:0.5.1
    custodian: registry.example.com/jr2/envoy:distroless-v1.39.1
    orchestrator: registry.example.com/jr2/jr2-orchestrator:0.5.1
    operator: registry.example.com/jr2/jr2-operator:0.5.1
copies:
  description: Each image's C(source), C(target), C(digest) and C(outcome).
  type: list
  elements: dict
  returned: success
  sample:
    - source: ghcr.io/snapwich/jr2-harness:0.5.1
      target: registry.example.com/jr2/jr2-harness:0.5.1
      digest: sha256:18ac3e7343f016890c510e93f935261169d9e3f565436429830faf0934f4f8e4
      outcome: created
registry:
  description: The target registry.
  type: str
  returned: success
  sample: registry.example.com/jr2
version:
  description: The Kit's version.
  type: str
  returned: success
  sample: 0.5.1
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
