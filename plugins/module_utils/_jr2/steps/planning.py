"""Observes, renders and plans some layers of an Instance. Nothing here writes."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from dataclasses import replace

from ..._core.errors import Failure, refuse
from ..._kube.apply.plan import Wanted, refuse_problems
from ..._kube.apply.planner import plan_objects
from ..._kube.client.cluster import Cluster
from ..._kube.manifests import size_problem
from ..._kube.objects import Ref, namespace_ref
from ..._kube.patches import unmatched
from ..guards.foreign_keys import foreign_keys
from ..guards.forgotten_variables import forgotten_variables
from ..guards.version_and_size import misfits
from ..images.choice import Choice, choose_images, live_images
from ..inputs import rules
from ..inputs.request import InstanceRequest
from ..live.belongings import plan_unwanted
from ..live.observation import CLASSES, OPERATOR, local_ref, observe, owner_of
from ..live.orchestrator import Orchestrator, runs_by_version
from ..live.restore_note import unfinished_restore
from ..live.sandboxes import sandbox_names
from ..render import check_pod
from ..render.context import Context
from ..render.patching import with_patches
from ..upstream import release
from .instance_plan import InstancePlan
from .layers import LAYERS


def make_plan(
    cluster: Cluster, request: InstanceRequest, layers: Collection[str], *, foresees_rotation: bool = False
) -> InstancePlan:
    """`foresees_rotation` is for check mode, where the run's first step has not really stored the new keys."""
    settings, placement = request.settings, request.placement
    seen = observe(cluster, settings.instance, _inputs_in_cluster(request), sweep=False)
    if unfinished := unfinished_restore(seen.inventory):
        raise Failure(f"{unfinished}. Until then no converge runs, so nothing was changed.")
    images = Choice(live_images(seen))
    has_orchestrator = any(LAYERS[name].needs_images for name in layers)
    if has_orchestrator:
        images = choose_images(cluster, settings, seen, request.supplied, request.options.wait)
    elif seen.named("Secret", release.INSTANCE_SECRET) and not foresees_rotation:
        # The old keys would go on working, with no sign of it.
        settings = replace(settings, token_rotation="", signing_key_rotation="")
    settings = replace(settings, sandbox_images=images.images)
    problems = [
        *misfits(settings, seen, request.assembly),
        *rules.refusals_in_cluster(settings, placement, seen),
        *forgotten_variables(settings, placement, seen),
        *images.problems,
    ]
    refuse(
        "The variables do not fit the cluster, so nothing was changed:",
        filter(None, [seen.namespace_problem(), *problems]),
    )
    context = Context(
        settings, placement, seen, request.kit, request.options.adopt, images.warnings, images.notes, images.tools
    )
    if has_orchestrator and seen.older_version:
        _count_runs(cluster, context)
    wanted = _render(context, layers)
    if settings.patches:
        _judge_patches(context, wanted, layers)
    refuse_problems([], (f"{item.ref}: {problem}" for item in wanted if (problem := size_problem(item.body))))
    seen.read_also(cluster, (item.ref for item in wanted))
    owner = owner_of(settings.instance, request.options.adopt)
    changes = plan_objects(cluster, wanted, seen.objects, owner, seen.inventory.uids)
    refuse_problems(changes)
    context.warnings += foreign_keys(changes)
    refs, drop = {item.ref for item in wanted}, bool(context.conversations_dropped_by)
    unwanted = plan_unwanted(seen, owner, refs, layers, drop_conversations=drop)
    losses = {name: list(LAYERS[name].losses(context)) for name in layers}
    notes = {name: LAYERS[name].notes(context) for name in layers}
    return InstancePlan(context, changes, unwanted, images, losses, notes)


def _render(context: Context, layers: Collection[str]) -> list[Wanted]:
    wanted = []
    for name in (name for name in LAYERS if name in layers):
        for item in LAYERS[name].render(context):
            item.layer, item.predecessor, item.annotated_afresh = name, release.FIELD_MANAGER, True
            item.body = item.body if item.shared else with_patches(context, item.body)
            wanted.append(item)
    return wanted


def _judge_patches(context: Context, wanted: list[Wanted], layers: Collection[str]) -> None:
    """Over the whole Instance, so the layers that are not planned are rendered too, with their remarks unheard."""
    settings = context.settings
    aside = replace(context, settings=replace(settings, ca_rotation=""), warnings=[], notes=[])
    refs = [item.ref for item in (*wanted, *_render(aside, LAYERS.keys() - set(layers))) if not item.shared]
    refs += [Ref.of(check_pod.outline(context, check)) for check in check_pod.checks(context)]
    if settings.manage_operator:
        refs += map(Ref.of, context.kit.operator_objects())
    problems = [*unmatched(settings.patches, refs), *context.problems]
    refuse("jr2_patches does not fit the Instance, so nothing was changed:", dict.fromkeys(problems))


def _count_runs(cluster: Cluster, context: Context) -> None:
    seen = context.seen
    if not seen.predates_0_5:  # Those have no way to ask.
        with contextlib.suppress(Failure):
            seen.live_runs = sum(runs_by_version(Orchestrator(cluster, seen.instance.namespace).state()).values())
    if seen.live_runs is None and not sandbox_names(seen):
        context.warnings.append(
            f"The Instance runs jr2 {seen.older_version}, and its live runs cannot be counted. "
            f"The first publish to {release.VERSION} ends any that there are, for good."
        )


def _inputs_in_cluster(request: InstanceRequest) -> Iterator[Ref]:
    """What the renderers read by name, since it need not carry our label."""
    settings, placement = request.settings, request.placement
    used = [held.secret for held in placement.held] + placement.effect_secrets
    secrets = [release.HELD_TLS_SECRET, *settings.pull_secrets, *(each.source.secret for each in used if each.source)]
    for entry in settings.git:
        secrets += [entry.clone.ssh_key, entry.push.ssh_key, entry.sign.secret if entry.sign else ""]
    named = [("Secret", name) for name in secrets if name]
    for source in settings.harness.env_from:
        named += [
            (kind, source[key]["name"])
            for kind, key in (("Secret", "secretRef"), ("ConfigMap", "configMapRef"))
            if key in source
        ]
    named += [
        ("ServiceAccount", "default"),
        ("PersistentVolumeClaim", release.STATE_CLAIM),
        ("StatefulSet", release.HARNESS),
    ]
    yield from (local_ref(settings.instance, kind, name) for kind, name in named)
    yield from (ref for tier, ref in CLASSES.items() if tier not in settings.named_classes)
    if settings.manage_operator:
        yield from (OPERATOR, namespace_ref(OPERATOR.namespace))
