"""One run over both servers: plan, refuse early, write under the lock, remove, and wait."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field, replace
from functools import partial

from ..._core.errors import Failure, refuse
from ..._core.task import Task
from ..._kube.apply.outline import Outline
from ..._kube.apply.reconciler import Plan, Reconciler
from ..._kube.apply.report import Report
from ..._kube.apply.review import Review
from ..._kube.apply.writer import Writer
from ..._kube.client.cluster import Cluster
from ..._upstream.channel import NotInstalled, RpcError, Unreachable
from ..._upstream.ledger_place import HOME
from ..inputs.request import RecordsRequest
from ..ledger import Ledger
from ..records import Key, Side
from ..servers.backend import Backend
from ..servers.server import Server, caveats
from ..servers.template_server import missing_atespace
from .batch import Batch, check_room
from .decisions import Claimant, Decision, Outcome, decide_absent, decide_present
from .report import add_records, report
from .waiting import wait_until_ready

_RACE_ATTEMPTS = 4
_REFUSED = "Registration was refused, so no record was changed:"
_UNKNOWN = "What becomes of the records in {} is not known, since its server gives no answer."


@dataclass(kw_only=True)
class _RecordsPlan(Plan):
    ledger: Ledger
    decisions: list[Decision]
    # Why records could not be removed.
    failed: dict[Key, str] = field(default_factory=dict)
    # What is expected of a server that cannot be asked.
    presumed: list[Decision] = field(default_factory=list)
    # Why even that is not known.
    doubts: list[str] = field(default_factory=list)

    def outline(self) -> Outline:
        return add_records(replace(super().outline(), deeds=self.doubts), [*self.decisions, *self.presumed])


class Registrar:
    def __init__(self, task: Task, cluster: Cluster, request: RecordsRequest, backends: list[Backend]) -> None:
        self._task, self._cluster, self._request = task, cluster, request
        self._backends = {backend.target.side: backend for backend in backends}
        self._protos: dict[str, str] = {side: backend.schema.identity for side, backend in self._backends.items()}
        self._servers: dict[Side, Server] = {}
        # Steps that were decided with no server to ask.
        self._unasked: list[Decision] = []
        # For the outline, which must be the same before and after the run has brought Substrate up.
        self._presumed: list[Decision] = []
        self._doubts: list[str] = []

    def run(self, ledger: Ledger, review: Review | None = None, tearing_down: bool = False) -> list[Decision]:
        task = self._task
        ledger.refuse_during_restore()
        with contextlib.ExitStack() as connections:
            for backend in self._backends.values():
                self._connect(connections, backend, ledger, tearing_down)
            # One writer at a time among all owners, and none waits for readiness while it holds the lock.
            # Records are reported below, so the reconciler's report of objects is not.
            home, unused = HOME, Report(Task({}))
            with Reconciler(
                task, self._cluster, home, self._request.timeout, report=unused, review=review
            ) as reconciler:
                done = reconciler.reconcile(
                    lambda: self._plan(Ledger.read(self._cluster)),
                    partial(self._write, reconciler.writer),
                    first=self._plan_unlocked(ledger),
                )
            # Asked after the writes, so that a Task which came meanwhile counts.
            said = caveats(self._servers, [step.shift for step in done.decisions if step.shift])
            steps = [replace(step, caveat=said.get(step.key, step.caveat)) for step in done.decisions]
            task.result["changed"] |= task.check_mode and any(step.writes for step in self._unasked)
            report(task, [*steps, *self._unasked], self._protos)
            refuse("These records were not removed:", (f"{key}: {reason}" for key, reason in done.failed.items()))
            if self._request.wait and not task.check_mode:
                wanted = [step for step in steps if step.wanted]
                wait_until_ready(task, self._servers, wanted, self._request.timeout)
        return [*steps, *self._unasked]

    def _connect(self, connections: contextlib.ExitStack, backend: Backend, ledger: Ledger, tearing_down: bool) -> None:
        side, request = backend.target.side, self._request
        try:
            server = connections.enter_context(backend.connect(self._cluster))
            if tearing_down:
                server.read(self._unwanted(backend, ledger))
        except Failure as failure:
            # A broken install must not block its own teardown.
            if tearing_down:
                reason = f"access was not revoked, as it cannot be reached. {str(failure).rstrip('.')}"
                entries = ((key, ledger.entries[key]) for key in self._unwanted(backend, ledger))
                self._unasked += [
                    Decision(key, "kept", reason, recorded=entry, settled=entry) for key, entry in entries
                ]
                self._presumed = self._unasked
                return
            on_its_way = side == "substrate" and request.installs_substrate and isinstance(failure, Unreachable)
            if on_its_way:
                claimant, new = self._claimant(side), (key for key in backend.wanted if key not in ledger.entries)
                self._presumed = [decide_present(claimant, backend.wanted[key], None, None) for key in new]
            # One that is merely down can have atespaces that no variable names.
            if self._may_be_mended_first(failure) and not (on_its_way and isinstance(failure, NotInstalled)):
                self._doubts += [] if on_its_way else [_UNKNOWN.format(side)]
                return
            if not on_its_way or (request.wait and not self._task.check_mode):
                raise
            self._unasked += self._before_the_install(backend, ledger, failure)
        else:
            self._servers[side] = server
            self._task.result.setdefault("protos", {})[side] = backend.describe_proto()

    def _may_be_mended_first(self, failure: Failure) -> bool:
        """An early check must not stop the converge of Substrate that may bring a server up."""
        is_early = self._request.installs_substrate and self._task.params.get("refuse_only")
        return bool(is_early) and isinstance(failure, Unreachable | RpcError)

    def _before_the_install(self, backend: Backend, ledger: Ledger, failure: Failure) -> list[Decision]:
        """Substrate is part of this run, and is not up because of check mode or because waits are off."""
        claimant = self._claimant("substrate")
        steps = [decide_present(claimant, want, ledger.entries.get(key), None) for key, want in backend.wanted.items()]
        refuse(_REFUSED, (f"{step.key}: {step.reason}" for step in steps if step.refused))
        if not self._task.check_mode:
            self._task.warn(f"ActorTemplates were skipped, since waits are off. {failure}")
            return [Decision(step.key, "skipped", "Substrate is not running yet", step.wanted) for step in steps]
        new = [step.key for step in steps if not step.recorded]
        if ledger.keys_of(claimant.owner):
            self._task.warn(f"Registered ActorTemplates were not checked. {failure}")
        refuse(_REFUSED, (missing_atespace(key) for key in new if key.atespace not in self._request.atespaces))
        return [
            step if step.key in new else Decision(step.key, "skipped", "Substrate is not running") for step in steps
        ]

    def _claimant(self, side: Side) -> Claimant:
        return Claimant(self._request.owner, self._protos[side], self._request.adopt)

    def _unwanted(self, backend: Backend, ledger: Ledger) -> list[Key]:
        keys = ledger.keys_of(self._request.owner) if backend.target.complete else self._request.absent
        return [key for key in keys if key.side == backend.target.side and key not in backend.wanted]

    def _plan_unlocked(self, ledger: Ledger) -> _RecordsPlan:
        """What another run wrote since the ledger was read looks like a stranger's work, until it is read again."""
        for _ in range(_RACE_ATTEMPTS - 1):
            try:
                return self._plan(ledger)
            except RpcError:
                raise
            except Failure:
                earlier, ledger = ledger, Ledger.read(self._cluster)
                if ledger.entries == earlier.entries:
                    raise
        return self._plan(ledger)

    def _plan(self, ledger: Ledger) -> _RecordsPlan:
        ledger.refuse_during_restore()
        decisions: list[Decision] = []
        problems, planned = [], self._request.atespaces if self._task.check_mode else ()
        for side, server in self._servers.items():
            try:
                steps = self._decide(side, ledger)
                problems += [f"{step.key}: {step.reason}" for step in steps if step.refused]
                problems += server.obstacles(steps, planned)
                decisions += steps
            except RpcError as failure:
                if not self._may_be_mended_first(failure):
                    raise
                self._doubts.append(_UNKNOWN.format(side))
        refuse(_REFUSED, problems)
        unasked = [step for step in self._unasked if step.sends]
        check_room(ledger, [*decisions, *unasked], self._request.owner, self._protos)
        return _RecordsPlan(
            other_work=any(step.writes for step in decisions),
            ledger=ledger,
            decisions=decisions,
            presumed=self._presumed,
            doubts=self._doubts,
        )

    def _decide(self, side: Side, ledger: Ledger) -> list[Decision]:
        backend, server, request = self._backends[side], self._servers[side], self._request
        claimant, entries, unwanted = self._claimant(side), ledger.entries, self._unwanted(backend, ledger)
        live = server.read([*backend.wanted, *unwanted], expected=entries)
        steps = [
            decide_present(claimant, want, entries.get(key), live.get(key)) for key, want in backend.wanted.items()
        ]
        removals = [
            decide_absent(claimant, key, entries.get(key), live.get(key), bool(request.absent)) for key in unwanted
        ]
        objections = server.objections(
            [live[step.key] for step in removals if step.outcome == "deleted"], request.consent
        )
        for step in removals:
            if objection := objections.get(step.key):
                outcome: Outcome = "conflict" if objection.in_use and request.absent else "kept"
                step = replace(step, outcome=outcome, reason=objection.reason)
            steps.append(step)
        return steps

    def _write(self, writer: Writer, plan: _RecordsPlan) -> None:
        steps, ledger = plan.decisions, plan.ledger
        batch = Batch(writer, ledger, self._servers, self._request.owner, self._protos)
        batch.write(steps)
        doomed = [step.live for step in steps if step.live and step.outcome == "deleted"]
        kept, plan.failed = batch.remove(doomed, self._request.consent)
        ledger.save(writer)
        plan.decisions = []
        for step in steps:
            if reason := kept.get(step.key) or plan.failed.get(step.key):
                step = replace(step, outcome="kept", reason=reason)
            done = replace(step, settled=ledger.entries.get(step.key), stored=batch.written.get(step.key))
            plan.decisions.append(done)
