from __future__ import annotations

from ..module_utils._core import variables as _variables
from ..modules.substrate_converge import OPERATION
from ..plugin_utils._substrate_action import SubstrateAction


class ActionModule(SubstrateAction):
    operation = OPERATION
    variable_names = (*_variables.CONVERGE, *_variables.SUBSTRATE_CONVERGE)
    published = ("substrate", ("version", "node_label"))
