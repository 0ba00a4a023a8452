from __future__ import annotations

from ..modules.substrate_restore import OPERATION
from ..plugin_utils._archive_action import ArchiveAction


class ActionModule(ArchiveAction):
    operation = OPERATION
    own_process = True
    verb = "substrate restore"
    published = ("substrate_restore", ("version", "backup_id"))
