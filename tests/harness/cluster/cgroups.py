"""The cgroup v1 hierarchies that this process is in."""

from pathlib import Path

MOUNTS = Path("/sys/fs/cgroup")


def hierarchies():
    """Map each mounted hierarchy's controllers, such as "cpu,cpuacct" or "name=systemd", to our cgroup's folder."""
    found = {}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        folder = MOUNTS / controllers.removeprefix("name=") / path.lstrip("/")
        if controllers and folder.is_dir():
            found[controllers] = folder
    return found
