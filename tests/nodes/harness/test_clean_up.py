import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

from tests.harness.cluster.cgroups import hierarchies
from tests.harness.cluster.processes import wait_for

OWNER = """
import time
from tests.harness.cluster import NodeCluster
from tests.harness.cluster.node_settings import PAUSE_IMAGE

with NodeCluster(nodes=1) as cluster:
    cluster.kubectl("run", "left-running", f"--image={PAUSE_IMAGE}")
    cluster.kubectl("wait", "--for=condition=Ready", "--timeout=60s", "pod/left-running")
    print(cluster.folder, flush=True)
    time.sleep(120)
"""


def processes():
    """Map each live process, as its id and start time, to its name and its parent's id."""
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            head, _, tail = stat.read_text().rpartition(")")
            fields = tail.split()
            if fields[0] != "Z":
                found[int(stat.parent.name), fields[19]] = head.partition("(")[2], int(fields[1])
    return found


def descendants(pid, table):
    found = {}
    for process, (name, parent) in table.items():
        if parent == pid:
            found |= {process: name} | descendants(process[0], table)
    return found


def test_a_killed_test_process_leaves_nothing_and_spares_another_cluster(nodes):
    with subprocess.Popen(
        [sys.executable, "-c", OWNER], cwd=Path(__file__).parents[3], stdout=subprocess.PIPE, start_new_session=True
    ) as owner:
        try:
            folder = Path(owner.stdout.readline().decode().strip())
            started = descendants(owner.pid, processes())
            cgroups = [cgroup for ours in hierarchies().values() for cgroup in ours.glob(f"{folder.name}-*")]
            mounts = Path("/proc/self/mountinfo").read_text()
        finally:
            os.killpg(owner.pid, signal.SIGKILL)
    assert {"etcd", "kubelet", "containerd-shim", "sleep"} <= set(started.values())
    assert len(cgroups) == len(hierarchies())
    assert folder.name not in mounts

    wait_for("its processes to end", lambda: not started.keys() & processes().keys(), timeout=60)
    assert [path for path in (folder, *cgroups) if path.exists()] == []
    assert nodes.kubectl("get", "--raw=/api/v1/nodes/node1/proxy/healthz").stdout == "ok"
