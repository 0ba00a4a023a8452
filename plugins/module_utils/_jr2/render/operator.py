"""The operator, from the Kit's manifest. All Instances share it, so it is never downgraded or fought over."""

from __future__ import annotations

import copy
import json
from typing import NamedTuple

from ..._core.errors import Failure
from ..._kube.apply.ownership import CREATED_BY
from ..._kube.apply.plan import Wanted
from ..._kube.objects import DOMAIN, Object, Ref, annotations_of, dig, labels_of, namespace_ref
from ..._kube.patches import Patch
from ..._kube.pod_specs import pod_spec
from ..live.observation import OPERATOR
from ..upstream import release
from .context import Context
from .patching import with_patches

INSTALLED_BY = f"{DOMAIN}/installed-by"
# A digest of the objects that its owner has patched.
PATCHED = f"{DOMAIN}/patched"
_PLACEHOLDER = "controller:latest"


class _Choice(NamedTuple):
    """What only the operator's owner decides."""

    image: str
    priority_class: str
    pull_secrets: list[Object]
    patched: str = ""


def render(context: Context) -> list[Wanted]:
    if not context.settings.manage_operator:
        return []
    live = context.seen.objects.get(OPERATOR)
    installed = labels_of(live).get(release.VERSION_LABEL, "")
    if release.version_order(installed) > release.version_order(release.VERSION):
        context.notes.append(f"The operator is at {installed}, newer than {release.VERSION}, so it is left as it is.")
        return []
    objects = {Ref.of(body): body for body in context.kit.operator_objects()}
    deployment, namespace = objects.get(OPERATOR, {}), namespace_ref(OPERATOR.namespace)
    manager = _manager(deployment)
    if namespace in objects:
        _mark_if_ours(objects[namespace], context.seen.objects.get(namespace))
    settings = context.settings
    pull_secrets = pod_spec(deployment).get("imagePullSecrets", []) + [{"name": name} for name in settings.pull_secrets]
    _fill_in(deployment, manager, _Choice(settings.images.operator, settings.priority_class("control"), pull_secrets))
    patches = [patch for patch in settings.patches if any(map(patch.targets, objects))]
    ours = {ref: with_patches(context, body) for ref, body in objects.items()}
    if patches:
        changed = [body for ref, body in ours.items() if any(patch.targets(ref) for patch in patches)]
        ours[OPERATOR] = copy.deepcopy(ours[OPERATOR])  # `objects` must stay unmarked, in case we are not the owner.
        _annotate(ours[OPERATOR], PATCHED, release.short_hash(json.dumps(changed, sort_keys=True), 16))
    installer: str | None = settings.instance.namespace
    if live and installed == release.VERSION:
        recorded = annotations_of(live).get(INSTALLED_BY)
        current, asked = (_choice_of(each, manager["name"]) for each in (live, ours[OPERATOR]))
        if current == asked:
            installer = recorded
        elif not _may_change(context, recorded):
            _warn_of_difference(context, recorded, current, asked, patches)
            _fill_in(deployment, manager, current)
            _annotate(deployment, INSTALLED_BY, recorded)
            # We cannot render its owner's patches, and a write without them would undo them.
            return [Wanted(body, shared=True, satisfied=bool(current.patched)) for body in objects.values()]
    _annotate(ours[OPERATOR], INSTALLED_BY, installer)
    return [Wanted(body, shared=True) for body in ours.values()]


def _mark_if_ours(namespace: Object, live: Object | None) -> None:
    """A namespace that was there before can hold the user's own Secrets, so a teardown must leave it."""
    if live is None or CREATED_BY in annotations_of(live):
        namespace["metadata"]["annotations"] = {**annotations_of(namespace), CREATED_BY: "jr2's operator"}


def _manager(deployment: Object) -> Object:
    pod = dig(deployment, "spec", "template", "spec") or {}
    manager: Object = next((each for each in pod.get("containers", []) if each.get("image") == _PLACEHOLDER), {})
    if not manager or pod.get("priorityClassName") != release.CONTROL_CLASS:
        raise Failure(
            f"The Kit's operator.yaml has no {OPERATOR} with 'image: {_PLACEHOLDER}' and 'priorityClassName: "
            f"{release.CONTROL_CLASS}'. Check that jr2_kit_path holds @jr2/cli {release.VERSION}, unedited."
        )
    return manager


def _fill_in(deployment: Object, manager: Object, choice: _Choice) -> None:
    manager["image"], pod = choice.image, pod_spec(deployment)
    for key, value in (("priorityClassName", choice.priority_class), ("imagePullSecrets", choice.pull_secrets)):
        pod.pop(key, None)
        pod.update({key: value} if value else {})
    deployment["metadata"]["labels"] = {**labels_of(deployment), release.VERSION_LABEL: release.VERSION}


def _annotate(body: Object, name: str, value: str | None) -> None:
    if value:
        body["metadata"]["annotations"] = {**annotations_of(body), name: value}


def _choice_of(deployment: Object, container: str) -> _Choice:
    pod = pod_spec(deployment)
    image = next((each for each in pod["containers"] if each["name"] == container), pod["containers"][0])["image"]
    patched = annotations_of(deployment).get(PATCHED, "")
    return _Choice(image, pod.get("priorityClassName", ""), pod.get("imagePullSecrets", []), patched)


def _warn_of_difference(
    context: Context, installer: str | None, current: _Choice, asked: _Choice, patches: list[Patch]
) -> None:
    by = f"the Instance in {installer}" if installer else "another tool"
    advice = "To let this Instance change it, see docs/jr2.md, The operator."
    if current._replace(patched="") != asked._replace(patched=""):
        context.warnings.append(
            f"The operator was installed by {by}, so it keeps its image {current.image}, its PriorityClass "
            f"{current.priority_class} and its pull secrets. This Instance asks for {asked.image} and "
            f"{asked.priority_class}. {advice}"
        )
    # One for every object of a kind is mostly meant for the Instance's own.
    if current.patched != asked.patched and (meant := [each.path for each in patches if each.name or each.namespace]):
        context.warnings.append(f"The operator was installed by {by}, so it does not get {', '.join(meant)}. {advice}")


def _may_change(context: Context, installer: str | None) -> bool:
    """With its installer gone or unknown, it falls to a cluster's only Instance, or to one that adopts it."""
    neighbours = context.seen.neighbours
    if installer == context.settings.instance.namespace:
        return True
    if neighbours is None or installer in neighbours:
        return False
    return context.adopt or not neighbours
