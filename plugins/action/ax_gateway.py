from __future__ import annotations

from ..modules.ax_gateway import OPERATION
from ..plugin_utils._registration_action import RecordAction


class ActionModule(RecordAction):
    operation = OPERATION
