"""Observes, renders and plans some layers of an Instance. Nothing here writes."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from ..._core.errors import refuse
from ..._core.inputs import Input
from ..._core.variables import JR2_CREDENTIALS
from ..._kube.apply.plan import Change, plan_objects, refuse_problems
from ..._kube.client.cluster import Cluster
from ..._kube.manifests import size_problem
from ..._kube.objects import Object, Ref, namespace_ref
from ..._kube.run_options import RunOptions
from ..config.shape import FILE
from ..guards.forgotten_variables import HARNESS_BY_FLAG, forgotten_variables
from ..guards.version_and_size import misfits
from ..images.choice import TOOLS_NOTE, Choice, choose_images, live_images
from ..images.errands import Supplied
from ..inputs import git_rules, rules
from ..inputs.placement import Placement, place
from ..inputs.settings import Settings
from ..inputs.variables import read_settings
from ..live.belongings import plan_leftovers
from ..live.observation import CLASSES, OPERATOR, local_ref, observe, owner_of
from ..render.context import Context
from ..upstream import release
from ..upstream.kit import Kit
from .layers import LAYERS

_READ_BY_THE_RULES = (*JR2_CREDENTIALS, f"{FILE} ")


@dataclass(frozen=True)
class InstanceRequest:
    """A converge's whole input, checked as far as it can be without a cluster."""

    options: RunOptions
    settings: Settings
    placement: Placement
    kit: Kit
    # Its `hash`, its `size` and the path of its `archive`, if there is one to publish.
    assembly: Object | None
    warnings: list[str]
    notes: list[str]
    supplied: Supplied

    @classmethod
    def read(cls, values: Object, controller: Object) -> InstanceRequest:
        variables = Input(values)
        options, settings = RunOptions.read(variables), read_settings(variables, controller)
        unset = ", ".join(controller.get("config", {}).get("unset", []))
        notes = [f"{FILE} reads {unset}, which jr2_env does not set"] if unset else []
        # The rules would only restate a malformed value's mistake in other words.
        if any(problem.startswith(_READ_BY_THE_RULES) for problem in variables.problems):
            variables.problems += notes
            variables.finish()
        placement = place(settings)
        variables.problems += [*rules.refusals(settings, placement), *git_rules.push_refusals(settings)]
        variables.problems += notes if variables.problems else []
        variables.finish()
        warnings = [
            *controller.get("warnings", []),
            *rules.warnings(settings, placement),
            *git_rules.git_warnings(settings),
        ]
        notes = [*controller.get("notes", []), *(f"{note}." for note in notes)]
        kit, supplied = Kit(**controller.get("kit", {})), Supplied(**controller.get("supplied", {}))
        return cls(options, settings, placement, kit, controller.get("assembly"), warnings, notes, supplied)

    def secret_values(self) -> Iterator[str]:
        yield from (secret.value for secret in self.settings.secrets)
        yield self.settings.harness.api_key
        yield from (access.token for entry in self.settings.git for access in (entry.clone, entry.push))


@dataclass
class InstancePlan:
    context: Context
    changes: list[Change]
    leftovers: list[Change]
    images: Choice

    def changes_of(self, *layers: str) -> list[Change]:
        return [change for change in self.changes if change.layer in layers]

    def leftovers_of(self, *layers: str) -> list[Change]:
        return [change for change in self.leftovers if change.layer in layers]

    def outdated(self, layer: str) -> bool:
        return any(change.writes for change in self.changes_of(layer))

    def must_write(self, *layers: str) -> bool:
        inventory = self.context.seen.inventory
        differs = any(map(self.outdated, layers)) or any(self.notes_after(each) != inventory.notes for each in layers)
        return differs or inventory.lacks(self.changes_of(*layers))

    def notes_after(self, layer: str) -> dict[str, str]:
        notes, needs = dict(self.context.seen.inventory.notes), self.context.settings.needs
        if layer == "instance_harness":
            notes.pop(HARNESS_BY_FLAG, None)
            notes |= {HARNESS_BY_FLAG: "true"} if needs.instance_harness and not needs.menu_models else {}
        if layer == "orchestrator":
            notes.pop(TOOLS_NOTE, None)
            notes |= {TOOLS_NOTE: ",".join(self.images.tools)} if self.images.tools else {}
        return notes

    def must_prune(self, *layers: str) -> bool:
        recorded = self.context.seen.inventory.entries
        return any(c.writes or (c.ref in recorded and not c.postponed) for c in self.leftovers_of(*layers))


def make_plan(cluster: Cluster, request: InstanceRequest, layers: Collection[str]) -> InstancePlan:
    settings, placement = request.settings, request.placement
    seen = observe(cluster, settings.instance, _inputs_in_cluster(request))
    images = Choice(live_images(seen))
    if "orchestrator" in layers:
        images = choose_images(cluster, settings, seen, request.supplied, request.options.wait)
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
    context = Context(settings, placement, seen, request.kit, request.options.adopt, images.warnings, images.notes)
    wanted = []
    for name in (name for name in LAYERS if name in layers):
        for item in LAYERS[name].render(context):
            item.layer = name
            wanted.append(item)
    refuse_problems([], (f"{item.ref}: {problem}" for item in wanted if (problem := size_problem(item.body))))
    seen.read_also(cluster, (item.ref for item in wanted))
    owner = owner_of(settings.instance, request.options.adopt)
    changes = plan_objects(cluster, wanted, seen.objects, owner, seen.inventory.uids)
    refuse_problems(changes)
    return InstancePlan(context, changes, plan_leftovers(seen, owner, {item.ref for item in wanted}, layers), images)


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
