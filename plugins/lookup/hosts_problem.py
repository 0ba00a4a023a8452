# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: hosts_problem
short_description: Find an agentinfra_hosts that came too late to choose the hosts
version_added: 0.2.0
description:
  - Ansible chooses a play's hosts before it reads their variables. The playbooks use this to refuse a run that fell
    back on C(localhost), and so perhaps on another cluster, although the inventory sets C(agentinfra_hosts).
author: agentinfra.kube maintainers (@agentinfra)
"""

EXAMPLES = r"""
problem: "{{ lookup('agentinfra.kube.hosts_problem') }}"
"""

RETURN = r"""
_raw:
  description: The message, which is empty if the play has the hosts that were meant.
  type: list
  elements: str
  sample: [""]
"""

import shlex
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.loader import lookup_loader
from ansible.plugins.lookup import LookupBase

_NAME = "agentinfra_hosts"
_DEFAULT = "localhost"


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: Any = None, **_options: Any) -> list[str]:
        pattern = self._unheeded(variables) if list(variables["ansible_play_hosts_all"]) == [_DEFAULT] else ""
        if not pattern:
            return [""]
        return [
            f"{_NAME} is set in the inventory or its group_vars, where it cannot choose the hosts: Ansible reads those "
            f"only after it has chosen. So this run is on {_DEFAULT}, and nothing was changed. Give it as an extra "
            f"variable, with `-e {shlex.quote(f'{_NAME}={pattern}')}`. "
            f"If {_DEFAULT} is meant, give `-e {_NAME}={_DEFAULT}`."
        ]

    def _unheeded(self, variables: Any) -> str:
        if _NAME in variables:
            pattern = _as_pattern(self._templar.template(variables[_NAME]))
            return "" if self._gives_this_play(pattern, variables) else pattern
        patterns = (_pattern_of(variables["hostvars"], name) for name in variables["groups"]["all"])
        return next((pattern for pattern in patterns if pattern != _DEFAULT), "")

    def _gives_this_play(self, pattern: str, variables: Any) -> bool:
        if pattern == _DEFAULT:
            return True
        matcher = lookup_loader.get("ansible.builtin.inventory_hostnames", loader=self._loader, templar=self._templar)
        chosen = list(matcher.run([pattern], variables))
        return chosen == [_DEFAULT] or (_DEFAULT in chosen and bool(variables.get("ansible_limit")))


def _pattern_of(hosts: Any, name: str) -> str:
    try:
        return _as_pattern(hosts[name].get(_NAME))
    except AnsibleError:  # A host that is not in the play can have a vault to which this run has no password.
        return _DEFAULT


def _as_pattern(value: Any) -> str:
    return (",".join(map(str, value)) if isinstance(value, list) else str(value or "")) or _DEFAULT
