from __future__ import annotations

from ..module_utils._core import variables as _variables
from ..modules.substrate_status_info import OPERATION
from ..plugin_utils._substrate_action import SubstrateAction


class ActionModule(SubstrateAction):
    operation = OPERATION
    variable_names = (*_variables.CLUSTER, *_variables.SUBSTRATE_STATUS)
    published = ("substrate_status", ("ready", "components"))
