from __future__ import annotations

from ..modules.jr2_kit_push import OPERATION
from ..plugin_utils._preload import preloaded
from ..plugin_utils._role_action import RoleAction


class ActionModule(RoleAction):
    operation = preloaded(OPERATION)
    verb = "jr2 kit_push"
