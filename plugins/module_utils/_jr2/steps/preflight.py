"""Runs the provider preflight: one real call for each model, from inside the cluster, along a Turn's path."""

from __future__ import annotations

import contextlib
import re
import secrets
from collections.abc import Iterator

from ..._core.errors import Failure, refuse
from ..._core.poll import poll
from ..._kube.apply.outline import Outline
from ..._kube.apply.writer import Writer
from ..._kube.client.cluster import concurrently
from ..._kube.client.http import ApiError
from ..._kube.diagnosis import diagnose
from ..._kube.evidence import judge
from ..._kube.objects import Object, Ref, dig
from ..._readiness.pods import container_statuses
from ..._readiness.verdict import Observed, Verdict
from ..render import check_pod
from ..render.context import Context
from .instance_plan import InstancePlan
from .layer_run import LayerRun, Work

NOTE = "preflight"
_LINE = re.compile(r"^jr2\.preflight model=(\S+) (ok|busy|warn|fault)(?:=(.*))?$", re.MULTILINE)
_ACCOUNT_SECONDS = 10


def is_due(context: Context) -> bool:
    wanted = context.settings.preflight and bool(check_pod.checks(context))
    return wanted and context.seen.inventory.notes.get(NOTE) != check_pod.digest(context)


def work(run: LayerRun, plan: InstancePlan, layer: str) -> Work:
    return Work.DEED if is_due(plan.context) and not run.skips_for_want_of_pods(layer) else Work.NONE


def announce(_run: LayerRun, plan: InstancePlan, outline: Outline) -> None:
    models = sorted({model for check in check_pod.checks(plan.context) for model in check.pod.models})
    outline.deeds.append(f"The provider preflight calls {', '.join(models)} from a pod.")


def act(run: LayerRun, plan: InstancePlan, layer: str) -> None:
    if work(run, plan, layer) is Work.NONE:
        return
    if run.task.check_mode:
        run.task.result["changed"] = True
        run.task.note("The provider preflight would run.")
    else:
        _run_checks(plan.context, run.reconciler.writer)


def warn_of_unchecked_keys(run: LayerRun, plan: InstancePlan) -> None:
    if run.request.options.wait and plan.outdated("orchestrator") and is_due(plan.context):
        run.task.warn(
            "These keys and models have not passed the role provider_preflight, so a wrong key would reach the pods. "
            "Run that role first, or the role jr2, which includes it."
        )


def _run_checks(context: Context, writer: Writer) -> None:
    run, failures = secrets.token_hex(4), []
    checks = check_pod.checks(context)
    for number, check in enumerate(checks):
        bodies = check_pod.render_check(context, check, run, number, secrets.token_hex(24))
        try:
            failures += _CheckRun(writer, check.pod.models).run(bodies)
        finally:
            _clean_up(writer, bodies)
    refuse(
        "The provider preflight failed, so no running pod was changed. jr2_provider_preflight: false skips it.",
        failures,
    )
    context.seen.inventory.notes[NOTE] = check_pod.digest(context)
    writer.save(context.seen.inventory)
    models = dict.fromkeys(model for check in checks for model in check.pod.models)
    writer.task.note(f"The provider preflight passed for {', '.join(models)}.")


def _clean_up(writer: Writer, bodies: list[Object]) -> None:
    def remove(ref: Ref) -> None:
        try:
            if live := writer.cluster.get(ref):
                writer.delete(live)
        except Failure as failure:
            writer.task.warn(f"{ref} can hold a model key and was not removed. A later run removes it. {failure}")

    concurrently(remove, map(Ref.of, bodies))


class _CheckRun:
    def __init__(self, writer: Writer, models: tuple[str, ...]) -> None:
        self._writer, self._cluster, self._models = writer, writer.cluster, models

    def run(self, bodies: list[Object]) -> list[str]:
        concurrently(self._writer.create, bodies[:-1])
        pod = Ref.of(bodies[-1])
        try:
            self._start(bodies[-1])
        except ApiError as error:
            return [f"{', '.join(self._models)}: the check pod was refused: {error.detail}"]
        trouble, observed = self._watch(pod)
        verdicts = {match[1]: match for match in _LINE.finditer(self._cluster.log(bodies[-1], "check", lines=1000))}
        failures = list(self._judge(verdicts))
        if unheard := [model for model in self._models if model not in verdicts]:
            said = self._cluster.client.redactor.scrub(trouble or "the check pod ended with no result for that model")
            failures.append(f"{', '.join(unheard)}: {said}\n{diagnose(self._cluster, observed)}".strip())
        return failures

    def _start(self, pod: Object) -> None:
        # A new namespace gets its default ServiceAccount a moment later.
        account = Ref("v1", "ServiceAccount", "default", pod["metadata"]["namespace"])
        with contextlib.suppress(Failure):
            poll(lambda: "" if self._cluster.get(account) else str(account), _ACCOUNT_SECONDS)
        self._writer.create(pod)

    def _watch(self, pod: Ref) -> tuple[str, Observed]:
        """Until the check has ended, or cannot. Returns the trouble, if there was any."""
        self._writer.task.progress(f"Checking {', '.join(self._models)} from {pod}")
        verdict, observed, trouble = Verdict("pending", ""), Observed({}), ""

        def until(*states: str) -> str:
            nonlocal verdict, observed, trouble
            verdict, observed = judge(self._cluster, pod, self._cluster.get(pod))
            statuses = {status["name"]: status for status in container_statuses(observed.body)}
            if dig(statuses, "check", "state", "terminated"):
                return ""
            if verdict.state in ("failed", "absent"):
                trouble = verdict.reason
            elif dig(statuses, "custodian", "restartCount"):
                trouble = "the Custodian crashed"
            return "" if trouble or any(dig(statuses, "check", "state", state) for state in states) else "the check"

        timeout, check = self._writer.timeout, self._writer.check
        if poll(lambda: until("running"), timeout or check_pod.START_SECONDS, check=check, longest_pause=0.5):
            return f"the check did not start: {verdict.reason}", observed
        seconds = timeout or check_pod.MODEL_SECONDS * len(self._models) + 30
        if not trouble and poll(until, seconds, check=check, longest_pause=0.5):
            return "the check ran out of time", observed
        return trouble, observed

    def _judge(self, verdicts: dict[str, re.Match[str]]) -> Iterator[str]:
        for model, match in verdicts.items():
            if match[2] == "fault":
                yield f"{model}: {match[3]}"
            elif match[2] != "ok":
                self._writer.task.warn(f"The provider preflight passed {model} with a doubt ({match[2]}): {match[3]}")
