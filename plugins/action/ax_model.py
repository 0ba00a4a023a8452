from __future__ import annotations

from ..modules.ax_model import OPERATION
from ..plugin_utils._action import OperationAction


class ActionModule(OperationAction):
    operation = OPERATION
    own_process = True
