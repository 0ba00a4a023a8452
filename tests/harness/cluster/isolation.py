"""Namespaces and cgroups in which a container runtime can do no harm to the machine."""

from .cgroups import hierarchies, vacate
from .workspace import daemon

# The option that makes or enters each namespace, and its file in /proc/PID/ns of the process that made it.
_NAMESPACES = {"cgroup": "cgroup", "ipc": "ipc", "mount": "mnt", "net": "net", "pid": "pid_for_children", "uts": "uts"}


class Isolation:
    """What runs in it has a /run of its own, and `folder` holds its /var/lib and /var/log."""

    def __init__(self, workspace, folder, log):
        self._workspace, parents = workspace, hierarchies()
        roots = [parent / f"{workspace.folder.name}-{folder.name}" for parent in parents.values()]
        workspace.make_cgroups(roots)
        unshare = ["unshare", *(f"--{option}" for option in _NAMESPACES), "--kill-child", "--mount-proc"]
        self.pid = workspace.spawn(log, [*unshare, *daemon("node_init"), folder, *parents], cgroups=roots)
        workspace.wait_for(f"the namespaces of {folder.name}", lambda: "isolated" in workspace.log(log))
        self._cgroups = [vacate(root) for root in roots]
        self.enter = ["nsenter", *(f"--{option}=/proc/{self.pid}/ns/{file}" for option, file in _NAMESPACES.items())]

    def spawn(self, log, argv, env):
        return self._workspace.spawn(log, [*self.enter, *argv], env, self._cgroups)
