# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: backup_scope
short_description: Read the parts that a backup or a restore covers
version_added: 0.2.0
description: The playbook C(restore.yml) uses it to choose its tasks.
author: agentinfra.kube maintainers (@agentinfra)
options:
  _input:
    description: The value of C(agentinfra_backup).
    type: raw
    required: true
seealso:
  - module: agentinfra.kube.backup
"""

EXAMPLES = r"""
restores_jr2: "{{ 'jr2' in (agentinfra_backup | agentinfra.kube.backup_scope).parts }}"
"""

RETURN = r"""
_value:
  description: The C(parts) as a list, and C(problem), which is empty unless the value has a mistake.
  type: dict
  sample: {parts: [jr2], problem: ""}
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._scope import scope


def backup_scope(value: Any) -> dict[str, Any]:
    return scope("agentinfra_backup", value)


class FilterModule:
    def filters(self) -> dict[str, Callable[[Any], dict[str, Any]]]:
        return {"backup_scope": backup_scope}
