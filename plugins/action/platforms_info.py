from __future__ import annotations

from ..modules.platforms_info import OPERATION
from ..plugin_utils._role_action import RoleAction


class ActionModule(RoleAction):
    operation = OPERATION
    verb = "cluster status"
    published = ("platforms", ("instances", "substrate", "owners"))
