"""Process 1 of a node. It hides the machine's state from the node, and when it ends the kernel ends the whole node.

Usage, inside new namespaces: node_init.py FOLDER HIERARCHY...
"""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

# The kubelet insists on these machine-wide values. It is shown them, and the machine keeps its own.
KUBELET_SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000,
    "kernel/keys/root_maxbytes": 25000000,
}


def mount(*arguments):
    subprocess.run(["mount", "--no-mtab", *arguments], check=True)


def cover_file(target, text, folder):
    cover = folder / "covers" / target.lstrip("/")
    cover.parent.mkdir(parents=True, exist_ok=True)
    cover.write_text(f"{text}\n")
    mount("--bind", cover, target)


def mount_state(folder):
    # Names must not resolve, so that a pull fails at once. The file may be a link into /run, which goes next.
    if not Path("/etc/resolv.conf").resolve().is_relative_to("/run"):
        cover_file("/etc/resolv.conf", "nameserver 127.0.0.1", folder)
    mount("-t", "tmpfs", "tmpfs", "/run")
    for name in ("lib", "log"):
        (folder / name).mkdir()
        mount("--bind", folder / name, f"/var/{name}")


def mount_cgroups(hierarchies):
    """Mount them afresh, so that the node's own cgroup is their root."""
    subprocess.run(["umount", "--no-mtab", "--recursive", "/sys"], check=True)
    mount("-t", "sysfs", "-o", "ro", "sysfs", "/sys")
    if hierarchies == ["unified"]:
        mount("-t", "cgroup2", "cgroup2", "/sys/fs/cgroup")
        return
    mount("-t", "tmpfs", "tmpfs", "/sys/fs/cgroup")
    for controllers in hierarchies:
        point = Path("/sys/fs/cgroup", controllers.removeprefix("name="))
        point.mkdir()
        options = f"none,{controllers}" if controllers.startswith("name=") else controllers
        mount("-t", "cgroup", "-o", options, "cgroup", point)
        if "," in controllers:
            for controller in controllers.split(","):
                point.with_name(controller).symlink_to(point.name)


def protect_sysctls(folder):
    """Leave only the network namespace's own settings writable."""
    mount("--bind", "/proc/sys/net", "/proc/sys/net")
    mount("--rbind", "/proc/sys", "/proc/sys")
    mount("-o", "remount,bind,ro", "/proc/sys")
    for name, value in KUBELET_SYSCTLS.items():
        cover_file(f"/proc/sys/{name}", value, folder)


def main(folder, hierarchies):
    if os.getpid() != 1:
        sys.exit("this would change the machine itself: run it as process 1 of new namespaces")
    socket.sethostname(folder.name)
    mount_state(folder)
    mount_cgroups(hierarchies)
    protect_sysctls(folder)
    for name in ("ipv4/ip_forward", "bridge/bridge-nf-call-iptables"):
        Path("/proc/sys/net", name).write_text("1")
    # The kubelet needs shared mounts. unshare has already cut these off from the machine's.
    mount("--make-rshared", "/")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Has the kernel reap orphans.
    print("isolated", flush=True)
    while True:
        signal.pause()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
