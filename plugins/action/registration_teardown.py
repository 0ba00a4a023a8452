from __future__ import annotations

from ..modules.registration_teardown import OPERATION
from ..plugin_utils._role_action import RoleAction


class ActionModule(RoleAction):
    operation = OPERATION
    own_process = True
    verb = "registration teardown"
    published = ("registration_teardown", ("records", "kept"))
