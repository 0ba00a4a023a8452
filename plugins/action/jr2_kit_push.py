from __future__ import annotations

from ..module_utils._core import variables as _variables
from ..modules.jr2_kit_push import OPERATION
from ..plugin_utils._role_action import RoleAction


class ActionModule(RoleAction):
    operation = OPERATION.preloaded()
    variable_names = _variables.JR2_KIT_PUSH
