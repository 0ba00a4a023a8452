from __future__ import annotations

from ..modules.readiness_info import OPERATION
from ..plugin_utils._action import OperationAction


class ActionModule(OperationAction):
    operation = OPERATION.preloaded()
