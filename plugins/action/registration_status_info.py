from __future__ import annotations

from ..modules.registration_status_info import OPERATION
from ..plugin_utils._role_action import RoleAction


class ActionModule(RoleAction):
    operation = OPERATION
    own_process = True
    verb = "registration status"
    published = ("registration_status", ("ready", "components"))
