#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: jr2_restore
short_description: Restore a jr2 Instance from a backup
version_added: 0.2.0
description:
  - Verifies the archive in C(agentinfra_backup_path), stops the Orchestrator and the Instance Harness, and puts the
    keys and the volumes back. It starts nothing, so a converge comes next.
  - Data or keys that are in the way are a loss, which needs consent in C(agentinfra_accept_loss).
author: agentinfra.kube maintainers (@agentinfra)
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
  - agentinfra.kube.attributes.objects
attributes:
  diff_mode:
    support: partial
    details: It shows the Kubernetes objects with Secrets' values hidden, but not the content of the volumes.
seealso:
  - module: agentinfra.kube.backup
  - module: agentinfra.kube.jr2_converge
"""

EXAMPLES = r"""
- name: Restore an Instance
  agentinfra.kube.jr2_restore:
  vars:
    jr2_name: support
    agentinfra_backup_path: backups/support.age
    agentinfra_backup_identity: "{{ vault_backup_identity }}"
"""

RETURN = r"""
plan_digest:
  description: The digest of the plan, for C(agentinfra_expect_plan).
  type: str
  returned: once there is a plan
  sample: 64879f7d6b960a01
instance:
  description: The Instance's name.
  type: str
  returned: success
  sample: support
objects:
  description: One entry for each object, as M(agentinfra.kube.apply) returns them.
  type: list
  elements: dict
  returned: once the input is accepted
  sample: [{api_version: v1, kind: Secret, namespace: support, name: jr2-instance, outcome: created}]
backup:
  description: The backup's C(id), and when it was C(created).
  type: dict
  returned: success
  sample: {id: 5be1c09a7d3f2e44, created: '2026-12-29T02:00:00Z'}
deeds:
  description: One line for each volume that is filled.
  type: list
  elements: str
  returned: success
  sample: [The volume jr2-state is filled with 12.4 MB from the backup 5be1c09a7d3f2e44.]
missing:
  description: Your own Secrets and ConfigMaps that the namespace had and now lacks, each with C(kind) and C(name).
  type: list
  elements: dict
  returned: success
  sample: [{kind: Secret, name: model-keys}]
losses:
  description:
    - What the run destroyed or replaced that cannot be made again, or what it was refused for.
    - Each entry has a C(name), its C(cost), a C(remedy), and the variable or action that gave C(consent).
  type: list
  elements: dict
  returned: when there is a loss
  sample:
    - name: jr2-state-3f9a1c07
      cost: PersistentVolumeClaim support/jr2-state holds every run, Assembly and run-time Chart, and is put back to
        2026-03-01T02:00:00Z. Whatever is newer is lost.
      remedy: To keep it, take a backup with backup.yml first.
      consent: agentinfra_accept_loss
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import CONNECTION_OPTIONS, ROLE_OPTIONS
from ..module_utils._core.task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._jr2.restore import restore

    return restore


OPERATION = Operation({**CONNECTION_OPTIONS, **ROLE_OPTIONS}, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
