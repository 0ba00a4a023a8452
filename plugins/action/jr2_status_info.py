from __future__ import annotations

from ..module_utils import _variables
from ..modules.jr2_status_info import OPERATION
from ..plugin_utils._role_action import RoleAction


class ActionModule(RoleAction):
    operation = OPERATION.preloaded()
    variable_names = (*_variables.CLUSTER, *_variables.JR2_IDENTITY, "jr2_operator_manage")
