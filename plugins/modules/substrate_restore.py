#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: substrate_restore
short_description: Restore Agent Substrate's records, keys and owners from a backup
version_added: 0.2.0
description:
  - Verifies the backup, puts back the key pools, starts the signer and the bundled database, loads the dump, and puts
    back the registration ledger. M(agentinfra.kube.substrate_converge) then finishes the install.
  - It takes the variables of the role C(agentinfra.kube.substrate), which must name the backup's version.
  - The dump goes only into an empty database. A run that is stopped is finished by the next.
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.cluster.refuse_only
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.objects
attributes:
  diff_mode:
    support: partial
    details: It shows the Kubernetes objects with Secrets' values hidden, but not the content of the database.
seealso:
  - module: agentinfra.kube.backup
  - module: agentinfra.kube.substrate_converge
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
  sample: 64879f7d6b960a01
objects:
  description: One entry for each object, as M(agentinfra.kube.apply) returns it, with its stage as C(layer).
  type: list
  elements: dict
  returned: success
  sample:
    - api_version: apps/v1
      kind: StatefulSet
      namespace: ate-system
      name: postgres
      outcome: created
      layer: database
backup_id:
  description: The backup's ID.
  type: str
  returned: success
  sample: 5be1c09a7d3f2e44
version:
  description: The version of Substrate that the backup is of.
  type: str
  returned: success
  sample: 0ab30264bcac
losses:
  description:
    - What the run destroyed or replaced that cannot be made again, or what it was refused for.
    - Each entry has a C(name), its C(cost), a C(remedy), and the variable or action that gave C(consent).
  type: list
  elements: dict
  returned: when there is a loss
  sample:
    - name: actor-id-ca-pool-3f9a1c07
      cost: Secret ate-system/actor-id-ca-pool is gone, so it is made anew. What the old one signed is now
        untrusted.
      remedy: ''
      consent: the deletion of its Secret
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
