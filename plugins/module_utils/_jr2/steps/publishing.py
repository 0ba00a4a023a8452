"""The layer that publishes the Instance's Assembly."""

from __future__ import annotations

import base64
from pathlib import Path

from ..._core.errors import Failure, Unavailable
from ..._core.losses import Loss
from ..._core.poll import poll
from ..._kube.apply.outline import Outline
from ..._kube.apply.reconciler import Plan
from ..._kube.objects import Object, dig
from ..folder.hashes import mount_digest
from ..guards.losses import of_runs
from ..live.orchestrator import NoAnswer, Orchestrator, current_if_same, runs_by_version, summary
from ..render.context import Context
from ..upstream import release
from . import put_back
from .instance_plan import InstancePlan
from .layer_run import LayerRun, Work

_MOUNT_SECONDS = 150
_PUBLISH_SECONDS = 300
_KEPT = "The previous Assembly is still current."


class _NotPublished(Failure):
    """It is certain that the previous Assembly is still current."""


def work(run: LayerRun, plan: InstancePlan, layer: str) -> Work:
    assembly = run.request.assembly
    if assembly is None:
        run.task.note("No Assembly was published, since neither jr2_instance_path nor jr2_assembly is set.")
        return Work.NONE
    if run.skips_for_want_of_pods(layer):
        return Work.NONE
    if plan.outdated("orchestrator") and not run.task.check_mode:
        return Work.WATCH
    try:
        state = Orchestrator(run.cluster, run.request.settings.instance.namespace).state()
    except Failure:  # The layer's own step waits for it, and reports what it finds.
        return Work.WATCH
    if current := current_if_same(state, assembly):
        run.handover.summary["assembly"] = summary(current, "unchanged")
        return Work.NONE
    run.reconciler.refuse_losses(_losses(plan.context, state))
    return Work.DEED


def announce(run: LayerRun, plan: InstancePlan, outline: Outline) -> None:
    assembly, state = run.request.assembly or {}, {"current": None}
    deed = f"The Assembly {assembly['hash']} is published"
    if plan.context.seen.named("Deployment", release.ORCHESTRATOR) or plan.context.seen.inventory.live:
        try:
            state = Orchestrator(run.cluster, run.request.settings.instance.namespace).state()
        except Failure:
            doubt = "The Orchestrator cannot be asked whether it has that already."
            outline.deeds.append(f"{deed}, with the Workflows {', '.join(assembly['workflows'])}. {doubt}")
            return
    if not current_if_same(state, assembly):
        before, after = set(dig(state, "current", "workflows") or ()), set(assembly["workflows"])
        outline.workflows_added, outline.workflows_removed = sorted(after - before), sorted(before - after)
        outline.deeds.append(f"{deed} in place of {dig(state, 'current', 'hash')}." if state["current"] else f"{deed}.")
        outline.losses += _losses(plan.context, state)


def act(run: LayerRun, plan: InstancePlan, layer: str) -> None:
    assembly = run.request.assembly
    if assembly is None or work(run, plan, layer) is Work.NONE:
        return
    if run.task.check_mode:
        outcome = summary(assembly, "published")
        run.task.note(f"The Assembly {assembly['hash']} would be published.")
    else:
        try:
            outcome = _publish(run, plan.context, assembly)
        except _NotPublished as failure:
            raise Failure(f"{failure}\n{put_back.restore(run)}".strip()) from None
        put_back.forget(run)
        run.task.note(
            f"The Assembly {outcome['hash']} is current, with the Workflows: {', '.join(outcome['workflows'])}."
        )
    run.handover.summary["assembly"] = outcome
    run.task.result["changed"] |= outcome["outcome"] == "published"


def _losses(context: Context, state: Object) -> list[Loss]:
    """Runs of another version wait untouched under a new Orchestrator, until its first publish."""
    counts = runs_by_version(state)
    others = [] if state["current"] else [version for version in counts if version != release.VERSION]
    return [of_runs(context.seen, version, f"its {counts[version]} live runs") for version in others]


def _publish(run: LayerRun, context: Context, assembly: Object) -> Object:
    orchestrator, writer = Orchestrator(run.cluster, context.settings.instance.namespace), run.reconciler.writer
    state = _await_mounts(context, run, orchestrator, assembly)
    if current := current_if_same(state, assembly):
        return summary(current, "unchanged")
    headers = {
        "Authorization": b"Bearer " + context.keys.publish_token.strip(),
        "Content-Type": "application/x-tar",
        "jr2-kit-version": release.VERSION,
        "jr2-assembly-hash": assembly["hash"],
    }
    archive, answer = Path(assembly["archive"]).read_bytes(), Object()

    def send(_plan: Plan) -> None:
        writer.check()
        status, body = orchestrator.call("PUT", writer.timeout or _PUBLISH_SECONDS, archive, headers)
        if status != 200:
            raise (_NotPublished if 400 <= status < 500 else Failure)(orchestrator.scrub(refusal(status, body)))
        answer.update(body)

    run.reconciler.reconcile(lambda: Plan(losses=_losses(context, state), needs_lock=True), send)
    return summary(answer, "unchanged" if answer.get("unchanged") else "published")


def refusal(status: int, answer: Object) -> str:
    said = answer.get("error")
    if status == 401:
        return (
            f"The Orchestrator does not know the publish token (401), so it started with another "
            f"{release.INSTANCE_SECRET} Secret than today's. Restart its pod. {_KEPT}"
        )
    if status == 403:
        return (
            f"JR2_PUBLISH_TOKEN in {release.INSTANCE_SECRET} is a token of another kind (403). "
            f"Remove that key to get a new one. {_KEPT}"
        )
    if status == 409 and (running := dig(answer, "kitVersion", "orchestrator")):
        return f"The Orchestrator runs jr2 {running}, not {release.VERSION} (409). Check its image. {_KEPT}"
    if status == 409:
        return f"Another publish is in progress (409). Run again when it has ended. {_KEPT}"
    if status == 400:
        entry = f", at the entry {answer['entry']}" if answer.get("entry") else ""
        return f"The Orchestrator cannot use the archive (400): {said}{entry}. Pack it again. {_KEPT}"
    if status == 422:
        report = "".join(f"\n  {line}" for line in answer.get("report") or [said])
        return f"The Orchestrator refused the Assembly (422). {_KEPT} Its report:{report}"
    return (
        f"The Orchestrator failed while publishing ({status}): {said}. The new Assembly may already be current: "
        "status.yml shows which is, and the Orchestrator's log shows why."
    )


def _files(config_map: Object | None) -> dict[str, str]:
    """Another program's keys are mounted too."""
    binary = dig(config_map, "binaryData") or {}
    decoded = {name: base64.b64decode(value).decode(errors="replace") for name, value in binary.items()}
    return {**(dig(config_map, "data") or {}), **decoded}


def _await_mounts(context: Context, run: LayerRun, orchestrator: Orchestrator, assembly: Object) -> Object:
    """The Orchestrator checks an Assembly against its mounts, which the kubelet refreshes only about once a minute."""
    wanted = {
        name: mount_digest(_files(context.seen.named("ConfigMap", name)))
        for name in (release.IMAGES_CONFIG, release.HELD_CONFIG)
    }
    state: Object = {}
    line = f"the Orchestrator to see the current {' and '.join(wanted)}"

    def pending() -> str:
        state.update(orchestrator.state())
        mounts = state.get("mounts") or wanted
        settled = current_if_same(state, assembly) or all(mounts.get(name) == wanted[name] for name in wanted)
        return "" if settled else f"Waiting for {line}"

    seconds = run.request.options.timeout or _MOUNT_SECONDS
    try:
        waiting = poll(
            pending,
            seconds,
            run.task.progress,
            run.reconciler.check,
            outlasting=(NoAnswer, Unavailable),
            longest_pause=1,
        )
    except NoAnswer as failure:
        raise _NotPublished(f"Nothing was published. {failure}") from None
    if waiting:
        raise _NotPublished(f"Nothing was published. Gave up after {seconds} s of waiting for {line}.")
    return state
