"""What a machine needs to run real nodes."""

import functools
import os
import shutil
import sys
from pathlib import Path

from .cgroups import why_no_cgroups
from .processes import run
from .workspace import SYSTEM_PATH

_TOOLS = ("apt-get", "dpkg", "ldd", "mount", "nsenter", "unshare")


@functools.cache
def why_no_nodes():
    """Return why NodeCluster cannot run here, or None if it can."""
    if sys.platform != "linux":
        return "real nodes need Linux"
    if os.geteuid() != 0:
        return "real nodes need root"
    if missing := [tool for tool in _TOOLS if not shutil.which(tool, path=SYSTEM_PATH)]:
        return f"real nodes need {', '.join(missing)}"
    if reason := why_no_cgroups():
        return reason
    if "\toverlay\n" not in Path("/proc/filesystems").read_text():
        return "real nodes need the kernel's overlay module"
    if not Path("/proc/sys/net/bridge").exists():
        return "real nodes need the kernel's br_netfilter module"
    namespaces = ("--net", "--mount", "--cgroup", "--pid", "--fork", "--mount-proc")
    trial = run("unshare", *namespaces, "true", check=False, env={"PATH": SYSTEM_PATH})
    if trial.returncode:
        return f"real nodes need to make namespaces: {trial.stderr.strip()}"
    return None
