from __future__ import annotations

from ..modules.readiness_info import OPERATION
from ..plugin_utils._action import OperationAction
from ..plugin_utils._preload import preloaded


class ActionModule(OperationAction):
    operation = preloaded(OPERATION)
