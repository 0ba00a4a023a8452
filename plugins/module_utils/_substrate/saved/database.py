"""Runs PostgreSQL's own programs in the bundled database's pod."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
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
            found = json.loads(self._ask(scripts.SURVEY))
        except Failure as failure:
            return Survey(trouble=str(failure).rstrip("."))
        except ValueError:
            return Survey(trouble="it is still starting")
        return Survey(tuple(found["occupied"]), found["backup"])

    def dump(self) -> Iterator[bytes]:
        """Its rows are of one moment, while the API server goes on writing."""
        for command in scripts.DUMP_STEPS:
            yield from scripts.whole(self._read(command))

    def end_stray_loads(self) -> None:
        self._ask(scripts.END_STRAY_LOADS)

    def run(self, script: Iterable[bytes]) -> None:
        command = [*scripts.PSQL, "--output=/dev/null"]
        write_to_pod(self._cluster, *self._place(), command, script, self._run.writer.check)

    def _ask(self, query: str) -> bytes:
        return b"".join(self._read([*scripts.PSQL, f"--command={query}"]))

    def _read(self, command: list[str]) -> Iterator[bytes]:
        return read_from_pod(self._cluster, *self._place(), command, self._run.reconciler.check)

    def _place(self) -> tuple[Ref, str]:
        for pod in filter(is_ready, pods_of(self._cluster, self._workload)):
            return Ref.of(pod), postgres_container(pod)["name"]
        raise Failure(f"{Ref.of(self._workload)} has no ready pod.")
