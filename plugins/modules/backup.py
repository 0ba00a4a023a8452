#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: backup
short_description: Save a jr2 Instance and Agent Substrate in one encrypted archive
version_added: 0.2.0
description:
  - Streams the parts in C(agentinfra_backup) to C(agentinfra_backup_path), encrypted in the age format.
  - The file appears only when it is complete, and an existing file is never overwritten.
author: agentinfra.kube maintainers (@agentinfra)
requirements:
  - pyrage
extends_documentation_fragment:
  - agentinfra.kube.cluster.role
  - agentinfra.kube.cluster
  - agentinfra.kube.attributes
attributes:
  check_mode:
    support: full
    details: It checks the variables, the rights and the platforms, and writes no archive. It always reports a change.
  diff_mode:
    support: none
    details: The archive's content is secret.
seealso:
  - module: agentinfra.kube.jr2_restore
  - module: agentinfra.kube.substrate_restore
"""

EXAMPLES = r"""
- name: Back up what the play's variables name
  agentinfra.kube.backup:
"""

RETURN = r"""
path:
  description: The archive's path, on the host that ran the module.
  type: str
  returned: success
  sample: /backups/acme-2026-12-29.age
parts:
  description: The platforms that it holds.
  type: list
  elements: str
  returned: success
  sample: [jr2]
id:
  description: A name that only this backup has.
  type: str
  returned: outside check mode
  sample: 5be1c09a7d3f2e44
created:
  description: When the backup began, in UTC.
  type: str
  returned: outside check mode
  sample: "2026-12-29T02:00:00Z"
size:
  description: The archive's size in bytes.
  type: int
  returned: outside check mode
  sample: 1048576
jr2:
  description:
    - What was saved of the Instance, with its C(instance), C(namespace) and C(version).
    - C(runs), C(live_runs), C(assemblies), C(charts) and C(conversations) are counts, and C(deploy_keys) lists Secrets.
    - C(not_saved) has the C(kind) and C(name) of your own Secrets and ConfigMaps, which a restore needs from you.
  type: dict
  returned: when jr2 was saved
  sample:
    instance: support
    namespace: support
    version: 0.5.1
    runs: 120
    live_runs: 2
    assemblies: 3
    charts: 0
    conversations: 2
    deploy_keys: []
    not_saved:
      - {kind: Secret, name: model-keys}
substrate:
  description: Its C(version), C(commit), C(database_bytes) and C(key_pools), and whether it had a C(ledger).
  type: dict
  returned: when Substrate was saved
  sample:
    version: 0ab30264bcac
    commit: 0ab30264bcac18b312ed49222e40d7ea42a0aa6b
    database_bytes: 482113
    key_pools: [actor-id-jwt-pool, actor-id-ca-pool, service-dns-ca-pool, pod-identity-ca-pool]
    ledger: true
"""

from collections.abc import Callable

from ..module_utils._core.operation import Operation
from ..module_utils._core.specs import CONNECTION_OPTIONS, ROLE_OPTIONS
from ..module_utils._core.task import Task


def load() -> Callable[[Task], None]:
    from ..module_utils._backup.backup import backup

    return backup


OPERATION = Operation({**CONNECTION_OPTIONS, **ROLE_OPTIONS}, load)

if __name__ == "__main__":
    OPERATION.run_as_module()
