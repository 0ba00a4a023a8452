from __future__ import annotations

from ..modules.registration_converge import OPERATION
from ..plugin_utils._registration_action import CONVERGE, RegistrationAction


class ActionModule(RegistrationAction):
    operation = OPERATION
    variable_names = CONVERGE
