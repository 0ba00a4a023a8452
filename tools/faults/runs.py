"""A run that is under way, as a forked process or as ansible-playbook."""

import contextlib
import os
import signal
import threading
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.substrate_records import NO_WORKER

from tests.harness.playbooks import Ansible
from tests.harness.proxy import FaultProxy, Request

from .case import Order

_LONGEST_SECONDS = 900


@dataclass(frozen=True)
class Ended:
    output: str
    killed: bool = False
    # The message of a run that failed.
    failure: str = ""

    @property
    def succeeded(self) -> bool:
        return not (self.killed or self.failure)


class ForkedRun:
    def __init__(self, line: Connection, log: Path, proxy: FaultProxy | None) -> None:
        """Its gRPC calls meet the same fate as its requests to the `proxy`."""
        self._line, self._log, self._proxy = line, log, proxy
        self._pid: int = line.recv()
        self._killed = False
        self.result: dict[str, Any] | None = None
        self._listener = threading.Thread(target=self._listen, daemon=True)

    def begin(self, order: Order, kubeconfig: Path) -> None:
        self._listener.start()
        self._line.send((order, str(kubeconfig)))

    def is_over(self) -> bool:
        return not self._listener.is_alive()

    def send_signal(self, number: int) -> None:
        if not self.is_over():
            self._killed |= number == signal.SIGKILL
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._pid, number)

    def finish(self) -> Ended:
        self._listener.join(_LONGEST_SECONDS)
        output = self._log.read_text()
        assert self.is_over(), f"a run did not end in {_LONGEST_SECONDS} s:\n{output}"
        if self.result is None:
            assert self._killed, f"a run crashed:\n{output}"
            return Ended(output, killed=True)
        return Ended(output, failure=self.result["msg"] if self.result.get("failed") else "")

    def _listen(self) -> None:
        """The line closes when the process is gone."""
        with self._line, contextlib.suppress(EOFError, ConnectionError):
            while True:
                self._line.send(self._answer(*self._line.recv()))

    def _answer(self, event: str, subject: Any) -> object:
        if event == "result":
            self.result = subject
        elif self._proxy:
            return (self._proxy.fault if event == "calling" else self._proxy.answered)(_as_request(*subject))
        return None


class PlayedRun:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._started = threading.Event()

    def begin(self, order: Order, kubeconfig: Path) -> None:
        play = order.playbook or [{f"agentinfra.kube.{order.module}": order.options}]
        self._running = Ansible(self._folder, kubeconfig).start(play, order.variables, "--diff", "-v")
        self._started.set()

    def is_over(self) -> bool:
        return self._running.process.poll() is not None

    def send_signal(self, number: int) -> None:
        if self._started.wait(1):
            self._running.process.send_signal(number)

    def finish(self) -> Ended:
        played = self._running.finish(check=False, seconds=_LONGEST_SECONDS)
        return Ended(played.output, played.code < 0, played.failure or played.output if played.code > 0 else "")


def _as_request(path: str, body: bytes) -> Request:
    # An upgrade asks whether it may drain, by naming a worker that cannot exist.
    reads = path.rpartition("/")[2].startswith(("Get", "List")) or NO_WORKER.encode() in body
    return Request("GET" if reads else "POST", path, {}, body)
