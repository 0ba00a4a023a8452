"""Where a node's cgroups go, under cgroup v1 and v2."""

import os
from pathlib import Path

MOUNTS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
# Version 2 has one hierarchy, and this stands for its controllers.
UNIFIED = "unified"
_V1_CONTROLLERS = {"cpu", "cpuacct", "cpuset", "devices", "freezer", "memory", "pids"}
_V2_CONTROLLERS = {"cpu", "memory", "pids"}


def hierarchies():
    """Map each hierarchy's controllers, such as "cpu,cpuacct" or UNIFIED, to the cgroup that a node's goes below.

    That is as near to our own as can be, so that the node stays within whatever limits we have.
    """
    ours = dict(line.split(":", 2)[1:] for line in MEMBERSHIP.read_text().splitlines())
    if (MOUNTS / "cgroup.controllers").exists():
        return {UNIFIED: _nearest_that_delegates(MOUNTS / ours[""].lstrip("/"))}
    folders = {names: MOUNTS / names.removeprefix("name=") / path.lstrip("/") for names, path in ours.items() if names}
    return {names: folder for names, folder in folders.items() if folder.is_dir()}


def why_no_cgroups():
    found = hierarchies()
    if top := found.get(UNIFIED):
        if not os.access(top, os.W_OK):
            return f"real nodes need to make cgroups in {top}"
        if missing := sorted(_V2_CONTROLLERS - _delegated(top)):
            return f"real nodes need {', '.join(missing)} in {top}/cgroup.subtree_control"
        return None
    writable = [names for names, folder in found.items() if os.access(folder, os.W_OK)]
    if missing := sorted(_V1_CONTROLLERS - set(",".join(writable).split(","))):
        return f"real nodes need writable cgroup v1 controllers, and these are missing: {', '.join(missing)}"
    return None


def vacate(cgroup):
    """Return the cgroup for a node's own programs. Under v2 that is a child, since its pods need an empty parent."""
    if not (cgroup / "cgroup.subtree_control").exists():
        return cgroup
    (child := cgroup / "programs").mkdir()
    for pid in (cgroup / "cgroup.procs").read_text().split():
        (child / "cgroup.procs").write_text(pid)
    return child


def _nearest_that_delegates(cgroup):
    """Under v2 a cgroup that has processes, as ours does, can give its children no controller."""
    while cgroup != MOUNTS and not _delegated(cgroup) >= _V2_CONTROLLERS:
        cgroup = cgroup.parent
    return cgroup


def _delegated(cgroup):
    return set((cgroup / "cgroup.subtree_control").read_text().split())
