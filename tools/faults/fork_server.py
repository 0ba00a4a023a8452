"""A process that has loaded the collection, and forks once for each run. A new interpreter would cost a second."""

import importlib
import os
import pkgutil
import signal
import socket
import sys
import traceback
from multiprocessing.connection import Connection

from ansible_collections.agentinfra.kube.plugins import module_utils, modules

from .forked_run import carry_out


def serve(orders: socket.socket) -> None:
    """Each message brings a run's line to its parent, and the file for its output."""
    for package in (module_utils, modules):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(found.name)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(orders, 1, 2)[1]:
        if os.fork() == 0:
            os.dup2(os.open(os.devnull, os.O_RDONLY), orders.fileno())  # It is the standard input.
            _be_a_run(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
    os.killpg(0, signal.SIGKILL)  # The group is its own. A run that is paused would stay for ever.


def _be_a_run(line: int, output: int) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(output, stream.fileno())
    parent = Connection(line)
    try:
        parent.send(os.getpid())
        carry_out(parent, *parent.recv())
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(0)


if __name__ == "__main__":
    serve(socket.socket(fileno=sys.stdin.fileno()))
