from __future__ import annotations

from ..modules.substrate_teardown import OPERATION
from ..plugin_utils._role_action import RoleAction


class ActionModule(RoleAction):
    operation = OPERATION
    own_process = True
    verb = "substrate teardown"
    published = ("substrate_teardown", ("revoked", "kept"))
