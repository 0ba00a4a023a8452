"""Runs PostgreSQL's own programs in the bundled database's pod."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ..._core.errors import Failure
from ..._kube.client.pod_exec import read_from_pod, write_to_pod
from ..._kube.objects import Ref
from ..._readiness.pods import is_ready
from ..readiness.probes import pods_of
from ..render.database import postgres_container
from ..steps.run import Run
from ..stored.release import Release
from . import scripts


@dataclass(frozen=True)
class Survey:
    # The tables that hold records. With none, the database counts as empty.
    occupied: tuple[str, ...] = ()
    # The ID of the backup that was last loaded into it.
    backup: str = ""
    # Why it could not be asked.
    trouble: str = ""


class Database:
    def __init__(self, run: Run, release: Release) -> None:
        self._run, self._cluster, self._workload = run, run.cluster, release.workloads("database")[0]

    def survey(self) -> Survey:
        try:
            # Not the lock's check, whose failure would pass for the database's.
            found = json.loads(self._ask(scripts.SURVEY, self._run.task.require_playbook))
        except Failure as failure:
            return Survey(trouble=str(failure).rstrip("."))
        except ValueError:
            return Survey(trouble="it is still starting")
        return Survey(tuple(found["occupied"]), found["backup"])

    def dump(self) -> Iterator[bytes]:
        """Its rows are of one moment, while the API server goes on writing."""
        for command in scripts.DUMP_STEPS:
            yield from scripts.whole(read_from_pod(self._cluster, *self._place(), command, self._run.reconciler.check))

    def end_stray_loads(self) -> None:
        self._ask(scripts.END_STRAY_LOADS, self._run.writer.check)

    def run(self, script: Iterable[bytes]) -> None:
        command = [*scripts.PSQL, "--output=/dev/null"]
        write_to_pod(self._cluster, *self._place(), command, script, self._run.writer.check)

    def _ask(self, query: str, check: Callable[[], None]) -> bytes:
        return b"".join(read_from_pod(self._cluster, *self._place(), [*scripts.PSQL, f"--command={query}"], check))

    def _place(self) -> tuple[Ref, str]:
        for pod in filter(is_ready, pods_of(self._cluster, self._workload)):
            return Ref.of(pod), postgres_container(pod)["name"]
        raise Failure(f"{Ref.of(self._workload)} has no ready pod.")
