"""What the Orchestrator's and the Instance Harness's layers do around their writes."""

from __future__ import annotations

from ..._core.errors import Failure
from ..._kube.apply.plan import Change
from ..._kube.objects import Ref, dig, secret_data
from ..images.choice import TOOLS_NOTE
from ..inputs.git_rules import deploy_key_names
from ..live.observation import HARNESS_BY_FLAG
from ..render.context import Context
from ..upstream import release
from .instance_plan import InstancePlan
from .layer_run import LayerRun
from .rollout import removal_seconds


def orchestrator_notes(context: Context) -> dict[str, str]:
    return {TOOLS_NOTE: ",".join(context.image_tools)}


def harness_notes(context: Context) -> dict[str, str]:
    needs, seen = context.settings.needs, context.seen
    if needs.instance_harness:
        return {HARNESS_BY_FLAG: "" if needs.menu_models else "true"}
    keeps_claim = seen.named("PersistentVolumeClaim", release.HARNESS_CLAIM) and not context.conversations_dropped_by
    return {} if keeps_claim else {HARNESS_BY_FLAG: ""}


def before_orchestrator(run: LayerRun, plan: InstancePlan) -> None:
    if plan.images.unbuilt:
        raise Failure(f"{', '.join(plan.images.unbuilt)} changed during the run, and is not built. Run again.")
    claim = plan.context.ref("PersistentVolumeClaim", release.STATE_CLAIM)
    if any(change.ref == claim and change.recreate for change in plan.changes):
        pods = run.cluster.find("v1", "Pod", claim.namespace, labels=f"app={release.ORCHESTRATOR}")
        reason = f"it held {claim}, which was being deleted"
        holders = (pod for pod in pods if dig(pod, "spec", "nodeName"))
        run.reconciler.writer.remove(
            Change(Ref.of(pod), "deleted", "orchestrator", pod, reason=reason) for pod in holders
        )


def show_deploy_keys(run: LayerRun, plan: InstancePlan) -> None:
    keys = {plan.context.ref("Secret", name) for name in deploy_key_names(run.request.settings)}
    for change in plan.changes:
        if change.ref in keys and change.writes:
            public = secret_data(change.live)["identity.pub"].decode().strip()
            run.handover.summary["deploy_keys"][change.ref.name] = public
            run.task.note(f"Made the deploy key in {change.ref}. Give its public half to your git host: {public}")


def remove_old_harness(run: LayerRun, plan: InstancePlan) -> None:
    """Before 0.5 it was a Deployment, whose pods would share the Service with the new one."""
    if plan.changes_of("instance_harness"):
        old = [each for each in plan.unwanted_of("instance_harness") if each.ref.is_a("Deployment") and each.writes]
        run.reconciler.writer.remove(old, await_seconds=removal_seconds(run.request.options))
