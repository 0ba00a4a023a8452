# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: teardown_scope
short_description: Read the parts that a teardown removes
version_added: 0.2.0
description: The playbook C(teardown.yml) uses it to choose its tasks.
author: agentinfra.kube maintainers (@agentinfra)
options:
  _input:
    description: The value of C(agentinfra_teardown).
    type: raw
    required: true
seealso:
  - module: agentinfra.kube.jr2_teardown
  - module: agentinfra.kube.substrate_teardown
"""

EXAMPLES = r"""
removes_jr2: "{{ 'jr2' in (agentinfra_teardown | agentinfra.kube.teardown_scope).parts }}"
"""

RETURN = r"""
_value:
  description: The C(parts) as a list, and C(problem), which is empty unless the value has a mistake.
  type: dict
  sample: {parts: [registration, substrate], problem: ""}
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils._scope import scope


def teardown_scope(value: Any) -> dict[str, Any]:
    return scope("agentinfra_teardown", value)


class FilterModule:
    def filters(self) -> dict[str, Callable[[Any], dict[str, Any]]]:
        return {"teardown_scope": teardown_scope}
