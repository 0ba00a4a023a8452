#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: jr2_pack
short_description: Pack a jr2 Instance folder for a controller that has no Node
version_added: 0.1.0
description:
  - Writes the Assembly, the Kit and a variables file from C(jr2_instance_path) into the folder C(jr2_pack_path).
  - It builds and pushes the Sandbox images that the registry lacks, and records their references.
  - No file of a pack holds a value from C(jr2_env) or C(jr2_env_file).
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.attributes
attributes:
  check_mode:
    support: full
    details: It says whether the pack would change, and neither writes the pack nor builds an image.
  diff_mode:
    support: none
    details: It does not show how the pack's files differ.
seealso:
  - module: agentinfra.kube.jr2_converge
  - name: jr2
    description: The orchestrator of AI-agent workflows that this module manages.
    link: https://github.com/snapwich/jr2
"""

EXAMPLES = r"""
- name: Pack an Instance
  agentinfra.kube.jr2_pack:
  vars:
    jr2_instance_path: ../support
    jr2_pack_path: packs/support
"""

RETURN = r"""
assembly:
  description: The Assembly's C(hash) and C(workflows).
  type: dict
  returned: success
  sample: {hash: ca978112ca1b, workflows: [greet]}
built_images:
  description: The build contexts whose images this run built, or in check mode would build.
  type: list
  elements: str
  returned: success
  sample: [images/default]
  version_added: 0.2.0
vars_file:
  description: The path of the variables file.
  type: str
  returned: success
  sample: /srv/ops/packs/support/vars.yml
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import ROLE_OPTIONS
from ..module_utils._core.task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._jr2.pack import pack

    return pack


OPERATION = Operation(ROLE_OPTIONS, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
