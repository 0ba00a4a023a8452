from __future__ import annotations

from ..modules.registration_teardown import OPERATION
from ..plugin_utils._registration_action import TEARDOWN, RegistrationAction


class ActionModule(RegistrationAction):
    operation = OPERATION
    variable_names = TEARDOWN
