"""A cluster, and the means to run the collection against it."""

import contextlib
import itertools
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any

from tests.harness.cluster import ControlPlane
from tests.harness.operations import succeeded
from tests.harness.playbooks import ROOT
from tests.harness.proxy import FaultProxy

from .admin import Admin
from .case import Order
from .runs import ForkedRun


class World:
    def __init__(self, cluster: ControlPlane, scratch: Path, fork_server: socket.socket) -> None:
        self.cluster, self.admin = cluster, Admin(cluster)
        self._scratch, self._fork_server, self._numbers = scratch, fork_server, itertools.count()

    def new_folder(self) -> Path:
        folder = self._scratch / str(next(self._numbers))
        folder.mkdir()
        return folder

    def fork(self, proxy: FaultProxy | None = None) -> ForkedRun:
        ours, theirs = Pipe()
        log = self.new_folder() / "output"
        with theirs, log.open("a") as output:
            socket.send_fds(self._fork_server, [b"."], [theirs.fileno(), output.fileno()])
        return ForkedRun(ours, log, proxy)

    def attempt(self, order: Order) -> dict[str, Any]:
        """The result of a run that nothing disturbs or watches."""
        run = self.fork()
        run.begin(order, self.cluster.kubeconfig)
        run.finish()
        return run.result

    def run(self, order: Order) -> dict[str, Any]:
        return succeeded(self.attempt(order))


@contextlib.contextmanager
def world_of(cluster: ControlPlane) -> Iterator[World]:
    ours, theirs = socket.socketpair()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        # Never the developer's own cluster or cache.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("K8S_AUTH_", "KUBE"))}
        environment = {**inherited, "PYTHONPATH": f"{ROOT}:{ROOT}/collections", "XDG_CACHE_HOME": f"{scratch}/cache"}
        command = [sys.executable, "-m", f"{__package__}.fork_server"]
        with subprocess.Popen(command, stdin=theirs, env=environment, start_new_session=True), ours:
            theirs.close()
            yield World(cluster, Path(scratch), ours)
