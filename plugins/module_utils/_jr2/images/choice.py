"""The image map that a plan writes, from what is wanted, what is live and what the controller has supplied."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, replace

from ..._kube.client.cluster import Cluster
from ..._kube.objects import Object, annotations_of, dig
from ..inputs.settings import Settings
from ..live.observation import Observation
from ..upstream import release
from . import rules
from .catalog import DEFAULT, PLATFORMS, Image, ImageSettings, architectures, wanted_images
from .errands import Errands, Supplied
from .platforms import NoPlatform, node_platforms

# An inventory note: the marks of the tools that were found in images. With it, a rerun needs no builder.
TOOLS_NOTE = "pushTools"


@dataclass
class Choice:
    # By key, each with its `ref` and perhaps its `user`.
    images: dict[str, Object] = field(default_factory=dict)
    errands: Errands = field(default_factory=Errands)
    # The contexts among the errands. Until they are built, the map must not be written.
    unbuilt: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def live_images(seen: Observation) -> dict[str, Object]:
    text = annotations_of(seen.named("Deployment", release.ORCHESTRATOR)).get(release.IMAGES_ANNOTATION)
    try:
        record = json.loads(text or dig(seen.named("ConfigMap", release.IMAGES_CONFIG), "data", "images.json") or "")
        users = record.get("sandboxUser") or {}
        return {
            key: {"ref": str(reference), **({"user": str(users[key])} if key in users else {})}
            for key, reference in record["sandbox"].items()
        }
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}


def choose_images(cluster: Cluster, settings: Settings, seen: Observation, supplied: Supplied, wait: bool) -> Choice:
    choice, wanted, live = Choice(), settings.image_settings, live_images(seen)
    if not settings.sandboxed:
        return choice
    platforms, no_platform = _platforms(cluster, settings, live, supplied, choice)
    context = cluster.client.access.context
    choice.errands.kind = context.removeprefix("kind-") if context.startswith("kind-") else ""
    checked = {*seen.inventory.notes.get(TOOLS_NOTE, "").split(","), *supplied.tools}
    for image in wanted_images(wanted, platforms):
        recorded = live[image.key] if dig(live, image.key, "ref") == image.reference else None
        image = _with_user(image, recorded, supplied)
        needs_look = image.user is None or (wait and recorded is None and not image.context)
        if needs_look and image.id not in supplied.users:
            choice.errands.obtain.append(image.key)
            choice.unbuilt += [image.label] if image.context else []
        _judge_tools(image, wanted, checked, supplied, choice)
        _judge_user(image, wanted, recorded, choice)
        choice.images[image.key] = {"ref": image.reference, **({} if image.user is None else {"user": image.user})}
    if no_platform and (wanted.registry or choice.errands.kind):  # Otherwise the missing registry is the first lack.
        choice.problems += [f"{label}: {no_platform}" for label in choice.unbuilt]
    _keep_omitted(wanted, live, choice)
    choice.images = dict(sorted(choice.images.items(), key=lambda pair: pair[0] != DEFAULT))
    choice.problems += rules.stock_image_refusals(wanted, choice.images)
    return choice


def _platforms(
    cluster: Cluster, settings: Settings, live: dict[str, Object], supplied: Supplied, choice: Choice
) -> tuple[list[str], str]:
    """With the reason why nothing can be built for them, if there is one."""
    wanted = settings.image_settings
    if wanted.platforms is not None or not wanted.to_build:
        return list(wanted.platforms or ()), ""
    try:
        platforms, warnings = (
            (supplied.platforms, []) if supplied.platforms else node_platforms(cluster, settings.sandbox_placement)
        )
    except NoPlatform as lack:
        # Images that are live and unchanged need no answer, as when a pool has scaled to zero.
        tags = [
            each["ref"].rpartition(":")[2].split("-") for each in live.values() if wanted.has_jr2s_name(each["ref"])
        ]
        platforms = choice.errands.platforms = [
            each for each in PLATFORMS if any(architectures([each])[0] in tag for tag in tags)
        ]
        return platforms, str(lack)
    choice.errands.platforms = platforms
    choice.warnings += warnings
    return platforms, ""


def _with_user(image: Image, recorded: Object | None, supplied: Supplied) -> Image:
    known = (image.user, supplied.users.get(image.id), dig(recorded, "user"))
    return replace(image, user=next((user for user in known if user is not None), None))


def _judge_tools(image: Image, wanted: ImageSettings, checked: set[str], supplied: Supplied, choice: Choice) -> None:
    marks = {image.tool_mark(tool) for tool in wanted.tools.get(image.key, ())} if image.context else set()
    choice.tools = sorted({*choice.tools, *(marks & checked)})
    if marks - checked and image.user is not None and image.id not in supplied.users:
        choice.errands.inspect[image.key] = image.user


def _judge_user(image: Image, wanted: ImageSettings, recorded: Object | None, choice: Choice) -> None:
    if problem := rules.user_problem(image, wanted):
        # With no folder to ask, this may be a User Container's image, which has been working.
        may_work = wanted.confined is None and image.key != DEFAULT and dig(recorded, "user") == image.user
        (choice.warnings if may_work else choice.problems).append(problem)


def _keep_omitted(wanted: ImageSettings, live: dict[str, Object], choice: Choice) -> None:
    """An image that was built from a context goes with its context. Any other came from the variable."""
    for key, entry in live.items() if wanted.given is None else ():
        if key not in choice.images and (wanted.contexts is None or not wanted.has_jr2s_name(entry["ref"])):
            choice.images[key] = entry
            choice.notes.append(
                f"Kept the Sandbox image {key}, since jr2_sandbox_images is unset. Set it to {{}} to remove that."
            )
