"""Notices the end of the playbook. Ansible's workers outlive one that is killed."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator

_WATCH_SECONDS = 0.05


def has_ended() -> bool:
    """By the parent that forked this worker, since the playbook can die before the task begins."""
    playbook = multiprocessing.parent_process()
    return playbook is not None and os.getppid() != playbook.pid


@contextlib.contextmanager
def at_its_end(stop: Callable[[], None]) -> Iterator[None]:
    """For work in another process, which cannot see the playbook."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_WATCH_SECONDS):
            if has_ended():
                stop()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def end_worker() -> None:
    """With ssh and local modules, if it leads their group. Any other module finds its output closed, and stops."""
    if os.getpgrp() == os.getpid():
        os.killpg(os.getpid(), signal.SIGKILL)
    os.kill(os.getpid(), signal.SIGKILL)
