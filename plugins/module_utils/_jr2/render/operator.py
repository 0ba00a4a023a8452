"""The operator, from the Kit's manifest. All Instances share it, so it is never downgraded or fought over."""

from __future__ import annotations

from ..._core.errors import Failure
from ..._kube.apply.ownership import CREATED_BY
from ..._kube.apply.plan import Wanted
from ..._kube.objects import DOMAIN, Object, Ref, annotations_of, dig, labels_of, namespace_ref
from ..live.observation import OPERATOR
from ..upstream import release
from .context import Context

INSTALLED_BY = f"{DOMAIN}/installed-by"
_PLACEHOLDER = "controller:latest"


def render(context: Context) -> list[Wanted]:
    if not context.settings.manage_operator:
        return []
    live = context.seen.objects.get(OPERATOR)
    installed = labels_of(live).get(release.VERSION_LABEL, "")
    if release.version_order(installed) > release.version_order(release.VERSION):
        context.notes.append(f"The operator is at {installed}, newer than {release.VERSION}, so it is left as it is.")
        return []
    objects = context.kit.operator_objects()
    deployment = next((body for body in objects if Ref.of(body) == OPERATOR), {})
    _fill_in(context, deployment, live if installed == release.VERSION else None)
    for body in objects:
        if (ref := Ref.of(body)) == namespace_ref(OPERATOR.namespace):
            _mark_if_ours(body, context.seen.objects.get(ref))
    return [Wanted(body, shared=True) for body in objects]


def _mark_if_ours(namespace: Object, live: Object | None) -> None:
    """A namespace that was there before can hold the user's own Secrets, so a teardown must leave it."""
    if live is None or CREATED_BY in annotations_of(live):
        namespace["metadata"]["annotations"] = {**annotations_of(namespace), CREATED_BY: "jr2's operator"}


def _fill_in(context: Context, deployment: Object, same_version: Object | None) -> None:
    settings, pod = context.settings, dig(deployment, "spec", "template", "spec") or {}
    manager = next((each for each in pod.get("containers", []) if each.get("image") == _PLACEHOLDER), None)
    if manager is None or pod.get("priorityClassName") != release.CONTROL_CLASS:
        raise Failure(
            f"The Kit's operator.yaml has no {OPERATOR} with 'image: {_PLACEHOLDER}' and 'priorityClassName: "
            f"{release.CONTROL_CLASS}'. Check that jr2_kit_path holds @jr2/cli {release.VERSION}, unedited."
        )
    pull_secrets = pod.get("imagePullSecrets", []) + [{"name": name} for name in settings.pull_secrets]
    choice = (settings.images.operator, settings.priority_class("control"), pull_secrets)
    installer: str | None = settings.instance.namespace
    if same_version:
        recorded = annotations_of(same_version).get(INSTALLED_BY)
        current = _choice_of(same_version, manager["name"])
        if current == choice:
            installer = recorded
        elif not _may_change(context, recorded):
            by = f"the Instance in {recorded}" if recorded else "another tool"
            context.warnings.append(
                f"The operator was installed by {by}, so it keeps its image {current[0]}, its class {current[1]} and "
                f"its pull secrets. This Instance asks for {choice[0]} and {choice[1]}."
            )
            choice, installer = current, recorded
    manager["image"] = choice[0]
    for key, value in zip(("priorityClassName", "imagePullSecrets"), choice[1:], strict=True):
        pod.pop(key, None)
        pod.update({key: value} if value else {})
    metadata = deployment["metadata"]
    metadata["labels"] = {**labels_of(deployment), release.VERSION_LABEL: release.VERSION}
    if installer:
        metadata["annotations"] = {**annotations_of(deployment), INSTALLED_BY: installer}


def _choice_of(deployment: Object, container: str) -> tuple[str, str, list[Object]]:
    pod = deployment["spec"]["template"]["spec"]
    image = next((each for each in pod["containers"] if each["name"] == container), pod["containers"][0])["image"]
    return image, pod.get("priorityClassName", ""), pod.get("imagePullSecrets", [])


def _may_change(context: Context, installer: str | None) -> bool:
    """With its installer gone or unknown, it falls to a cluster's only Instance, or to one that adopts it."""
    neighbours = context.seen.neighbours
    if installer == context.settings.instance.namespace:
        return True
    if neighbours is None or installer in neighbours:
        return False
    return context.adopt or not neighbours
