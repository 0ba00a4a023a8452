from __future__ import annotations

from ..modules.registration_status_info import OPERATION
from ..plugin_utils._registration_action import STATUS, RegistrationAction


class ActionModule(RegistrationAction):
    operation = OPERATION
    variable_names = STATUS
