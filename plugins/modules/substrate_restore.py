#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: substrate_restore
short_description: Restore Agent Substrate's records, keys and owners from a backup
version_added: 0.1.0
description:
  - Verifies the backup, puts back the key pools, starts the signer and the bundled database, loads the dump, and puts
    back the registration ledger. M(agentinfra.kube.substrate_converge) then finishes the install.
  - It takes the variables of the role C(agentinfra.kube.substrate), which must name the backup's version.
  - The dump goes only into an empty database. A run that is stopped is finished by the next.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.cluster.refuse_only
  - agentinfra.kube.cluster.attributes
  - agentinfra.kube.cluster
"""

EXAMPLES = r"""
- name: Restore Substrate
  agentinfra.kube.substrate_restore:
  vars:
    agentinfra_backup_path: backups/substrate.age
    agentinfra_backup_identity: "{{ vaulted_age_key }}"
    substrate_images: "{{ built_images }}"
"""

RETURN = r"""
plan_digest:
  description: The digest of the plan, for C(agentinfra_expect_plan).
  type: str
  returned: once there is a plan
objects:
  description: One entry for each object, as M(agentinfra.kube.apply) returns it, with its stage as C(layer).
  type: list
  elements: dict
  returned: success
backup_id:
  description: The backup's ID.
  type: str
  returned: success
version:
  description: The version of Substrate that the backup is of.
  type: str
  returned: success
losses:
  description:
    - What the run destroyed or replaced that cannot be made again, or what it was refused for.
    - Each entry has a C(name), its C(cost), a C(remedy), and the variable or deed that gave C(consent).
  type: list
  elements: dict
  returned: when there is a loss
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import CONNECTION_OPTIONS, REFUSE_ONLY, ROLE_OPTIONS
from ..module_utils._core.task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._substrate.restore import restore

    return restore


OPERATION = Operation({**CONNECTION_OPTIONS, **ROLE_OPTIONS, **REFUSE_ONLY}, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
