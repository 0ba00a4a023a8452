"""Carries out one schedule: the troubled runs, a clean one, and one more. What must not happen fails an assertion."""

import contextlib
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass

from tests.harness.cluster.processes import wait_for
from tests.harness.proxy import FaultProxy, Request

from .case import Case, Order, Site
from .runs import Ended, ForkedRun, PlayedRun
from .saboteur import Saboteur
from .schedule import IMPATIENT, Schedule, Trouble
from .witness import Witness
from .world import World

# An outage ends a request after twice this time.
_SHORT_TIMEOUT = 5
_LONG_AGO = "2020-01-01T00:00:00.000000Z"
_KILLS = (Trouble.KILL, Trouble.DETOUR)
_PAUSES = (Trouble.HEIR, Trouble.OVERTAKE, Trouble.SLEEP)


def run_schedule(world: World, site: Site, schedule: Schedule) -> str:
    """Returns how the troubled runs ended."""
    broken = True
    try:
        site.begin(schedule.seed)
        with contextlib.ExitStack() as cleanup:
            story = _Trial(world, site, schedule, schedule.verb.prepare(site), cleanup).run()
        broken = False
        return story
    finally:
        site.end(broken=broken)


@dataclass(frozen=True)
class _Watched:
    process: ForkedRun | PlayedRun
    saboteur: Saboteur

    def kill(self) -> None:
        self.process.send_signal(signal.SIGKILL)
        self.saboteur.cut_off()


class _Trial:
    def __init__(self, world: World, site: Site, schedule: Schedule, case: Case, cleanup: contextlib.ExitStack) -> None:
        self._world, self._site, self._schedule, self._case, self._cleanup = world, site, schedule, case, cleanup
        self._witness = Witness(site, case, world.cluster.token)
        self._other_has_run = False

    def run(self) -> str:
        case, schedule = self._case, self._schedule
        order = case.next_order().within(_SHORT_TIMEOUT) if schedule.trouble in IMPATIENT else case.next_order()
        first = self._start(order, schedule)
        endings = self._see_through(first)
        self._age_leases()
        self._witness.check(settled=False)
        if schedule.trouble is Trouble.DETOUR and case.other:
            self._other_has_run = True
            endings.append(self._finish(self._start(case.other)))
            self._witness.check(settled=False)
        self._judge(first.saboteur, endings)

        writes = [write for write in self._run_cleanly(case.next_order()) if "/leases" not in write]
        if case.resumes_after:
            time.sleep(case.resumes_after)
            self._run_cleanly(case.order)
        has_more_work = self._other_has_run or case.again or case.resumes_after
        was_done = any(ended.succeeded for ended in endings) and not has_more_work
        assert not (was_done and writes), f"a run succeeded, and left this to the next: {writes}"
        assert not (case.only_reads and first.saboteur.writes), f"it wrote: {first.saboteur.writes}"
        self._witness.check(settled=True)
        writes = self._run_cleanly(case.idle or case.order)
        assert not writes, f"the run after the clean one wrote: {writes}"
        self._witness.check(settled=True)
        case.verify()
        return _story(first.saboteur, endings)

    def _see_through(self, first: _Watched) -> list[Ended]:
        trouble = self._schedule.trouble
        if trouble in (*_KILLS, *IMPATIENT):
            return [self._finish(first)]
        _until("the moment", lambda: first.saboteur.struck_after or first.process.is_over())
        self._other_has_run = bool(self._schedule.rival_differs and self._case.other)
        second = self._start(self._case.other if self._other_has_run else self._case.next_order())
        if trouble is Trouble.SLEEP:  # Nobody ages the Lease of a run that lives.
            _until("the second run", second.process.is_over)
        elif trouble in _PAUSES:
            _until("the second run", lambda: second.saboteur.waits_for_the_lock or second.process.is_over())
        if trouble is Trouble.HEIR:
            first.kill()
            _until("the killed run to go", first.process.is_over)
            self._age_leases()
        first.process.send_signal(signal.SIGCONT)
        return [self._finish(first), self._finish(second)]

    def _judge(self, saboteur: Saboteur, endings: list[Ended]) -> None:
        """A run may fail only for a cause: requests that were lost, another verb, or a lock that has lapsed."""
        if self._other_has_run:
            return
        was_cut = saboteur.made_noise or self._schedule.trouble in IMPATIENT
        for ended in endings[was_cut:]:
            has_slept = self._schedule.trouble in _PAUSES and "lost its lock" in ended.failure
            # The playbook of a status fails if something is not ready.
            is_a_report = self._case.only_reads and self._schedule.by_playbook and ended is endings[0]
            assert not ended.failure or has_slept or is_a_report, f"a run failed for no cause: {ended.failure}"

    def _run_cleanly(self, order: Order) -> list[str]:
        """Returns its writes."""
        run = self._start(order)
        failure = self._finish(run).failure
        assert not failure, f"a clean run failed: {failure}"
        return run.saboteur.writes

    def _start(self, order: Order, schedule: Schedule | None = None) -> _Watched:
        saboteur, folder = Saboteur(self._on_write, schedule), self._world.new_folder()
        proxy = self._cleanup.enter_context(FaultProxy(self._world.cluster, folder))
        proxy.fault, proxy.answered = saboteur.fault, saboteur.answered
        run = _Watched(PlayedRun(folder) if schedule and schedule.by_playbook else self._world.fork(proxy), saboteur)
        if schedule and schedule.trouble in _KILLS:
            saboteur.strike = run.kill
        elif schedule and schedule.trouble in _PAUSES:
            saboteur.strike = lambda: run.process.send_signal(signal.SIGSTOP)
        run.process.begin(order, proxy.kubeconfig)
        self._cleanup.callback(run.kill)
        return run

    def _finish(self, run: _Watched) -> Ended:
        ended = run.process.finish()
        assert "Traceback" not in ended.output, f"a run crashed:\n{ended.output}"
        self._witness.hear(ended.output)
        return ended

    def _on_write(self, request: Request) -> None:
        if "/secrets" in request.path:
            self._witness.look_at_keys()
        self._site.notice(request)

    def _age_leases(self) -> None:
        """In place of 20 s of waiting. At most one run may be alive, or two would believe that they hold the lock."""
        for lease in self._site.leases():
            self._world.admin.patch(lease, {"spec": {"renewTime": _LONG_AGO}})


def _until(what: str, is_so: Callable[[], object]) -> None:
    wait_for(what, is_so, timeout=900, interval=0.02)


def _story(saboteur: Saboteur, endings: list[Ended]) -> str:
    told = (
        "killed" if ended.killed else f"failed ({' '.join(ended.failure.split())[:160]})" if ended.failure else "done"
        for ended in endings
    )
    missed = f"it ended first, with {saboteur.reads_before_a_write} reads and then {len(saboteur.writes)} writes"
    return f"{' and '.join(told)}; {f'struck at {saboteur.struck_after}' if saboteur.struck_after else missed}"
