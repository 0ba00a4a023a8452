from __future__ import annotations

from ..modules.substrate_restore import OPERATION
from ..plugin_utils._role_action import RoleAction


class ActionModule(RoleAction):
    operation = OPERATION
    own_process = True
    verb = "substrate restore"
    published = ("substrate_restore", ("version", "backup_id"))
