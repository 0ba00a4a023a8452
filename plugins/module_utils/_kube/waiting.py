"""Waits for objects to be ready, and stops as soon as a failure is certain."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from .._core.task import Task
from .._readiness.evaluate import Rule
from .._readiness.pods import PATIENCE_SECONDS
from .._readiness.verdict import Observed, Verdict, epoch
from .._readiness.waiting import wait_for_verdicts
from .._readiness.workloads import backing_off, stuck_pods
from .client.cluster import Cluster, concurrently
from .diagnosis import diagnose
from .evidence import judge
from .jobs import removes_itself, verdict_once_gone
from .objects import Object, Ref


@dataclass
class Waiter:
    task: Task
    cluster: Cluster
    rules: Mapping[Ref, Rule] = field(default_factory=dict)
    # When something was last written that could mend the objects. Older troubles are given time to clear.
    since: float = 0
    # Deletes an unready pod that blocks a rollout. Without it, nothing is written.
    unblock: Callable[[Object], None] | None = None
    # Called on each round; it may raise to end the wait.
    tick: Callable[[], None] | None = None
    # The objects that were written together, among which a Service may have its workload.
    peers: Sequence[Object] = ()
    verdicts: dict[Ref, Verdict] = field(default_factory=dict)
    _observed: dict[Ref, Observed] = field(default_factory=dict)

    def look(self, refs: Iterable[Ref], known: Mapping[Ref, Object | None] | None = None) -> list[Ref]:
        """Judge once, and return the objects that are not ready."""
        bodies = known or {}

        def look_at(ref: Ref) -> None:
            body = bodies[ref] if ref in bodies else self.cluster.get(ref)
            before = self._observed[ref].body if ref in self._observed else {}
            if not body and removes_itself(before):
                self.verdicts[ref] = verdict_once_gone(self.cluster, before)
                return
            rule = self.rules.get(ref)
            self.verdicts[ref], self._observed[ref] = judge(self.cluster, ref, body, rule, self.since, self.peers)

        subjects = list(refs)
        concurrently(look_at, subjects)
        return [ref for ref in subjects if self.verdicts[ref].state != "ready"]

    def wait(
        self,
        refs: Iterable[Ref],
        seconds: int,
        known: Mapping[Ref, Object | None] | None = None,
        excused: Callable[[Object], bool] = lambda _body: False,
        longest_pause: float = 5,
    ) -> None:
        """An object that is `excused` is not waited for, whatever its verdict."""

        def still_due(unready: list[Ref]) -> list[Ref]:
            due = [ref for ref in unready if not ((body := self._observed[ref].body) and excused(body))]
            self._unblock(due)
            return due

        def remind(waiting: list[Ref]) -> str:
            more = f" (and {len(waiting) - 1} more)" if len(waiting) > 1 else ""
            return f"Waiting for {waiting[0]}{more}: {self.reason(waiting[0])}"

        def explain(waiting: list[Ref], timed_out: bool) -> str:
            return self.explain(waiting, f"is not ready after {seconds} s" if timed_out else "will not become ready")

        unready = self.look(refs, known)
        self._pull_again(unready)
        wait_for_verdicts(
            still_due(unready),
            lambda waiting: still_due(self.look(waiting)),
            is_hopeless=self._is_hopeless,
            explain=explain,
            remind=remind,
            seconds=seconds,
            longest_pause=longest_pause,
            progress=self.task.progress,
            check=self.tick or self.task.require_playbook,
        )

    def reason(self, ref: Ref) -> str:
        return self.cluster.client.redactor.scrub(self.verdicts[ref].reason)

    def results(self) -> list[dict[str, object]]:
        return [self.result(ref) for ref in self.verdicts]

    def result(self, ref: Ref) -> dict[str, object]:
        verdict = self.verdicts[ref]
        return {**ref.as_result(), "state": verdict.state, "reason": self.reason(ref), "evidence": verdict.evidence}

    def explain(self, refs: list[Ref], predicate: str) -> str:
        parts = [
            f"{ref} {predicate}: {self.reason(ref)}\n{diagnose(self.cluster, self._observed[ref])}" for ref in refs
        ]
        return "\n".join(part.strip() for part in parts)

    def _is_hopeless(self, ref: Ref) -> bool:
        state, observed = self.verdicts[ref].state, self._observed[ref]
        if state != "unknown":
            return state == "failed"
        # A new custom resource gets its Ready condition only once its controller has seen it.
        age = observed.now - epoch(observed.body["metadata"].get("creationTimestamp"))
        return age >= PATIENCE_SECONDS or self.rules.get(ref, Rule()).ready_when != ""

    def _pull_again(self, refs: list[Ref]) -> None:
        """The image may have been pushed since it last failed, and the kubelet can take five minutes to try again."""
        for ref in refs:
            pods = backing_off(self._observed[ref]) if self.verdicts[ref].state == "failed" else []
            if self.unblock and pods and ref.is_a("Deployment", "StatefulSet", "DaemonSet"):
                for pod in pods:
                    self.unblock(pod)
                self.look([ref])

    def _unblock(self, refs: list[Ref]) -> None:
        for ref in refs:
            if self.unblock and ref.is_a("StatefulSet"):
                for pod in stuck_pods(self._observed[ref]):
                    self.unblock(pod)
