from __future__ import annotations

from ..modules.jr2_kit_push import OPERATION
from ..plugin_utils._role_action import RoleAction


class ActionModule(RoleAction):
    operation = OPERATION.preloaded()
    verb = "jr2 kit_push"
