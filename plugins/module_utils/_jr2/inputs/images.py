"""Reads the variables about Sandbox images, and what a folder or a pack says of them."""

from __future__ import annotations

import re
from dataclasses import fields

from ..._core.inputs import Input
from ..._kube.objects import Object
from ..images.catalog import BUILDERS, DEFAULT, BuildContext, ImageSettings, PushTool
from ..images.rules import push_tools
from .settings import GitCredential, Needs
from .shapes import image_reference


def read_images(
    variables: Input, found: Input, instance: str, needs: Needs, git: tuple[GitCredential, ...]
) -> ImageSettings:
    """`found` is what `describe_images` gave, with what a pack has built."""
    given, platforms = variables["jr2_sandbox_images"], variables["jr2_platforms"]
    contexts = tuple(
        BuildContext(**{field.name: item[field.name].text() for field in fields(BuildContext)})
        for item in found["contexts"].items()
    )
    uses = {(each["workflow"].text(), repr(each["route"].value)): each for each in found["workspaces"].items()}
    confined: set[str] = set()
    tools: dict[str, tuple[PushTool, ...]] = {}
    for workspace in needs.workspaces:
        if use := uses.get((workspace.workflow, repr(list(workspace.route)))):
            confined |= {use["sandbox"].text(), use["effector"].text()}
            key = use["effector"].text()
            tools[key] = (*tools.get(key, ()), *push_tools(workspace, git))
    settings = ImageSettings(
        instance=instance,
        given=_image_map(given) if given.given else None,
        packed={key: entry.value for key, entry in found["built"].entries()},
        contexts=contexts if found.given else None,
        confined=frozenset(confined) if found["workspaces"].given else None,
        tools=tools,
        registry=variables["jr2_registry"].text().rstrip("/"),
        platforms=tuple(item.text() for item in platforms.words()) if platforms.given else None,
        builder=variables["jr2_builder"].choice(BUILDERS),
        insecure=tuple(item.text() for item in variables["jr2_insecure_registries"].words()),
    )
    # With no Workspace nothing is built, and jr2 still refuses a context that is there and has no Dockerfile.
    flawed = (each for each in settings.to_build if each.problem and (needs.workspaces or each.staged))
    variables.problems += [f"{each.path}: {each.problem}" for each in flawed]
    return settings


def _image_map(source: Input) -> dict[str, Object]:
    images = {}
    for key, entry in sorted(source.entries(), key=lambda pair: pair[0] != DEFAULT):
        if not re.fullmatch("default|[0-9a-f]{12}", key):
            entry.complain(
                "must be keyed by default or by a context's 12-digit digest, in quotes if it looks like a number"
            )
        entry.fields("ref", "user")
        user = {} if entry["user"].value is None else {"user": entry["user"].text()}
        images[key] = {"ref": image_reference(entry["ref"], required=True), **user}
    return images
