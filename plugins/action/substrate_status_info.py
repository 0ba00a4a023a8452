from __future__ import annotations

from ..modules.substrate_status_info import OPERATION
from ..plugin_utils._role_action import RoleAction


class ActionModule(RoleAction):
    operation = OPERATION
    own_process = True
    verb = "substrate status"
    published = ("substrate_status", ("ready", "components", "version", "last_change"))
