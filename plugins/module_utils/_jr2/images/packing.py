"""Builds a pack's images, and records them."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path

from ..._core.errors import Failure
from ..._core.inputs import Input
from ..._core.task import Task
from ..._kube.objects import Object
from ..._kube.run_options import RunOptions
from ..config.source import Config
from ..folder.facts import Walk
from ..inputs.images import read_images
from ..inputs.needs import walked_needs
from ..inputs.overlay import overlay
from ..inputs.sandbox import read_placement
from ..inputs.secrets import read_git_credentials
from . import rules
from .catalog import ImageSettings, architectures, wanted_images
from .errands import Errands
from .platforms import node_platforms
from .supply import CannotBuild, supply

# A playbook that sets none of these may be one that has its images built elsewhere, after the pack is made.
_ASK_FOR_A_BUILD = ("jr2_registry", "jr2_platforms", "jr2_builder", "jr2_env", "jr2_env_file")


def build_for_pack(
    task: Task, variables: Input, config: Config, walk: Walk, found: Object, archive: Path
) -> tuple[dict[str, Object], list[str]]:
    """The record of the images by key, and the contexts that were built."""
    merged = overlay(variables, config)
    # The converge judges the credentials, with the tokens that it has.
    git = read_git_credentials(Input(merged["jr2_git_credentials"].value), {})
    needs = walked_needs(asdict(walk), variables.problems)
    settings = read_images(merged, Input(found), merged["jr2_name"].text(), needs, git)
    variables.finish()
    given = dict(settings.given or {})
    if not needs.workspaces:
        return {}, []
    keys = {*given, *(each["key"] for each in found["contexts"])}
    try:
        if unfit := list(rules.stock_image_refusals(settings, keys)):
            raise CannotBuild(unfit)
        errands = Errands(_platforms(task, merged, settings), obtain=[each.key for each in settings.to_build])
        supplied = supply(task, settings, errands, archive)
    except CannotBuild as lack:
        if any(variables[name].given for name in _ASK_FOR_A_BUILD):
            raise
        reasons = " ".join(f"{reason}." for reason in lack.reasons)
        task.warn(f"The pack has no images, so site.yml must build them or be given them. {reasons}")
        return given, []
    platforms = settings.platforms or errands.platforms
    for image in wanted_images(settings, platforms):
        if image.context:
            is_public = task.shown(image.reference.rpartition(":")[0]) == image.reference.rpartition(":")[0]
            name = {"ref": image.reference} if is_public else {"architectures": architectures(platforms)}
            given[image.key] = {**name, "user": supplied.users[image.id]}
    return given, supplied.built


def _platforms(task: Task, variables: Input, settings: ImageSettings) -> list[str]:
    """The nodes', where the settings name none."""
    paths = [each.path for each in settings.to_build]
    if settings.platforms is not None or not (settings.registry and paths):
        return []
    try:
        with RunOptions.read(variables).connect(task) as cluster:
            platforms, warnings = node_platforms(cluster, read_placement(variables["jr2_sandbox"]))
    except Failure as failure:
        advice = f"set jr2_platforms, such as [linux/amd64], or give a cluster whose nodes can tell. {failure}"
        raise CannotBuild(f"{path}: {advice}" for path in paths) from None
    for warning in warnings:
        task.warn(warning)
    task.note(f"The images are for {' and '.join(platforms)}, as the nodes of {cluster.client.access.server} are.")
    return platforms
