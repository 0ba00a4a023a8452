from __future__ import annotations

from ..module_utils._core import variables as _variables
from ..modules.registration_converge import OPERATION
from ..plugin_utils._registration_action import RegistrationAction


class ActionModule(RegistrationAction):
    operation = OPERATION
    variable_names = (*_variables.CLUSTER, "agentinfra_wait", "agentinfra_adopt", *_variables.REGISTRATION_CONVERGE)
