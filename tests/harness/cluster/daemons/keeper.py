"""Owns a cluster's processes, cgroups and folder, and removes them all once its input ends.

Usage: keeper.py FOLDER. Each input line is a JSON order and gets one JSON line in reply. The input also ends when the
test process is killed, which no clean-up code inside that process would survive.
"""

import contextlib
import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
prctl = ctypes.CDLL(None).prctl

folder = Path(sys.argv[1])
children = {}
own_cgroups = []


def make_cgroups(paths):
    for cgroup in map(Path, paths):
        cgroup.mkdir()
        own_cgroups.append(cgroup)
        if (cgroup / "cgroup.controllers").exists():
            continue
        # Under cgroup v1 a new cpuset is empty, and takes no process until it is filled.
        for setting in ("cpuset.cpus", "cpuset.mems"):
            if (cgroup / setting).exists():
                (cgroup / setting).write_text((cgroup.parent / setting).read_text())


def spawn(name, argv, env, cgroups):
    def prepare():
        prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        for cgroup in cgroups:
            Path(cgroup, "cgroup.procs").write_text("0")

    with (folder / f"{name}.log").open("a") as log:
        children[name] = subprocess.Popen(
            argv, env=env, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, preexec_fn=prepare
        )
    return children[name].pid


def ended():
    return [name for name, child in children.items() if child.poll() is not None]


def clean_up():
    for child in children.values():
        child.kill()
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    for cgroup in own_cgroups:
        remove_cgroup(cgroup)
    shutil.rmtree(folder)


def remove_cgroup(top):
    # The kernel keeps a cgroup busy for a moment after its last process has gone.
    deadline = time.monotonic() + 30
    while top.exists() and time.monotonic() < deadline:
        try:
            for cgroup, _, _ in os.walk(top, topdown=False):
                Path(cgroup).rmdir()
        except OSError:
            time.sleep(0.05)


def serve():
    orders = {order.__name__: order for order in (make_cgroups, spawn, ended)}
    for line in sys.stdin:
        name, arguments = json.loads(line)
        if name == "stop":
            return
        try:
            reply = {"result": orders[name](**arguments)}
        except (OSError, subprocess.SubprocessError) as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    # Orphans come here, so that waiting for every child means waiting for every descendant.
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        serve()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        clean_up()
