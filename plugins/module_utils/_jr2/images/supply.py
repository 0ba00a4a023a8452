"""Runs a plan's errands on the controller: asks the registry, builds what it lacks, checks it and delivers it."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ..._core.errors import Failure, refuse
from ..._core.task import Task
from ..._kube.client.cluster import concurrently
from ..folder import store
from . import registry, rules
from .builders import Builder, NoBuilder, find_builder
from .catalog import Image, ImageSettings, PushTool, wanted_images
from .contexts import unpack_context
from .errands import Errands, Supplied
from .registry_names import DOCKER_HUB, parse_reference

_REFUSED = "The Sandbox images cannot be used, so nothing was changed in the cluster:"
_ELSEWHERE = "give an image that is built elsewhere in jr2_sandbox_images, under the key"


class CannotBuild(Failure):
    """Something is lacking that no build can start without."""

    def __init__(self, reasons: Iterable[str]) -> None:
        self.reasons = list(dict.fromkeys(reasons))
        super().__init__("\n- ".join([_REFUSED, *self.reasons]))


def _require(lacks: Iterable[str]) -> None:
    if reasons := list(lacks):
        raise CannotBuild(reasons)


def supply(task: Task, settings: ImageSettings, errands: Errands, archive: Path) -> Supplied:
    return _Supply(task, settings, errands, archive).run()


class _Supply:
    def __init__(self, task: Task, settings: ImageSettings, errands: Errands, archive: Path) -> None:
        self._task, self._settings, self._errands, self._archive = task, settings, errands, archive
        self._platforms = sorted(set(errands.platforms if settings.platforms is None else settings.platforms))
        self._images = wanted_images(settings, self._platforms)
        self._supplied = Supplied(platforms=errands.platforms)

    def run(self) -> Supplied:
        asked = [image for image in self._images if image.key in self._errands.obtain]
        _require(filter(None, (self._flaw(image) for image in asked if image.context)))
        # `images/default` can be named by a URL too, and is then one image under two keys.
        distinct = list({image.id: image for image in reversed(asked)}.values())[::-1]
        refuse(_REFUSED, filter(None, concurrently(self._look_up, distinct)))
        missing = [image for image in distinct if image.id not in self._supplied.users]
        _require(self._lacks(missing))
        for image in self._images:
            if image.key in self._errands.inspect:
                self._supplied.users[image.id] = self._errands.inspect[image.key]
            if image.id in self._supplied.users:
                self._judge(image, self._supplied.users[image.id])
        for image in missing:
            # A fleet's hosts often want the same image, and builders trip over their own twins.
            with store.slot("builds"):
                self._look_up(image)
                if image.id in self._supplied.users:
                    self._judge_all(image)
                else:
                    self._build(image)
        return self._supplied

    @cached_property
    def _builder(self) -> Builder | NoBuilder:
        try:
            return find_builder(self._settings.builder, self._settings.insecure, self._task.progress)
        except NoBuilder as lack:
            return lack

    def _flaw(self, image: Image) -> str:
        has_nowhere_to_go = not (self._settings.registry or self._errands.kind)
        if not has_nowhere_to_go and (problem := rules.platform_problem(self._platforms)):
            return f"{image.label}: {problem}"
        try:
            parse_reference(image.reference)
        except Failure as failure:
            return (
                f"{image.label}: {failure} The reference is made of the registry, the Instance's name and the name "
                "of the image's folder, so correct one of those"
            )
        return ""

    def _look_up(self, image: Image) -> str:
        """Returns a refusal. An image of ours that is not definitely there is left to be built."""
        if image.context and not self._settings.registry:
            return ""
        try:
            if self._errands.kind and not image.context and parse_reference(image.reference).registry == DOCKER_HUB:
                raise registry.Unanswered("on kind, an image with such a name is usually loaded and not pulled")
            user = registry.image_user(image.reference, self._settings.insecure)
        except Failure as why:
            if not image.context:
                self._supplied.users[image.id] = None
                if image.user is None:
                    self._task.warn(
                        f"{image.label}: has no user, and it cannot be looked up ({why}). If the image has no USER, "
                        'its Sandboxes will not start. Give its USER as user, or "" if it has none.'
                    )
            return ""
        if user is None and not image.context:
            return f"{image.label}: the registry has no {image.reference}. Push it, or correct the reference"
        if user is not None:
            self._supplied.users[image.id] = user
            if image.context:
                self._task.note(f"{image.label}: the registry already has {image.reference}.")
        return ""

    def _lacks(self, missing: list[Image]) -> Iterator[str]:
        for image in missing:
            elsewhere = f"{_ELSEWHERE} {image.key}"
            if not self._settings.registry and not self._errands.kind:
                yield (
                    f"{image.label}: must be built, and there is no registry to push it to. Set jr2_registry, or "
                    f"registry in the config, or {elsewhere}"
                )
            elif not self._settings.registry and len(self._platforms) > 1:
                yield (
                    f"{image.label}: kind can load only one platform, and it is wanted for "
                    f"{' and '.join(self._platforms)}. Set jr2_registry, or name one in jr2_platforms"
                )
            elif not self._settings.registry and not shutil.which("kind"):
                yield f"{image.label}: is to be loaded by kind, which is not on PATH. Install it, or set jr2_registry"
            elif isinstance(self._builder, NoBuilder):
                yield (
                    f"{image.label}: must be built, and there is no builder: {self._builder}. Install Docker, Podman "
                    f"or Buildah, or run jr2_pack.yml on a machine that has one, or {elsewhere}"
                )
            else:
                try:
                    self._builder.check_platforms(self._platforms)
                except Failure as failure:
                    yield f"{image.label}: {failure}"

    def _build(self, image: Image) -> None:
        builder, context = self._builder, image.context
        if isinstance(builder, NoBuilder) or context is None:
            return
        self._supplied.built.append(image.label)
        self._task.result["changed"] = True
        what = f"{image.label} as {image.reference}, with {builder.name}"
        if self._task.check_mode:
            self._supplied.users[image.id] = ""
            self._task.note(f"Would build {what}. Its user and its tools can be checked only then.")
            return
        self._task.progress(f"Building {what}")
        try:
            with tempfile.TemporaryDirectory(prefix="jr2-context-") as scratch:
                unpack_context(self._archive, context.staged, Path(scratch, "context"))
                user = builder.build(Path(scratch, "context"), image.reference, self._platforms, self._settings.labels)
        except (Failure, OSError) as failure:
            raise Failure(f"{image.label}: was not built, and nothing was changed in the cluster. {failure}") from None
        self._supplied.users[image.id] = user
        self._judge_all(image)
        self._deliver(image, builder)

    def _deliver(self, image: Image, builder: Builder) -> None:
        try:
            if self._settings.registry:
                builder.push(image.reference, self._platforms)
            else:
                builder.load_into_kind(image.reference, self._errands.kind)
        except Failure as failure:
            raise Failure(
                f"{image.label}: was built but not delivered, and nothing was changed in the cluster. {failure}"
            ) from None
        way = "pushed" if self._settings.registry else f"loaded into the kind cluster {self._errands.kind}"
        self._task.note(f"{image.label}: built {image.reference}, and {way}.")

    def _judge_all(self, image: Image) -> None:
        for twin in (each for each in self._images if each.id == image.id):
            self._judge(twin, self._supplied.users[image.id])

    def _judge(self, image: Image, user: str | None) -> None:
        """A user that was given is trusted, and the plan has judged it."""
        if image.user is not None:
            return
        image = replace(image, user=user)
        refuse(_REFUSED, filter(None, [rules.user_problem(image, self._settings)]))
        if image.context and (tools := self._settings.tools.get(image.key)):
            self._check_tools(image, tools)

    def _check_tools(self, image: Image, tools: tuple[PushTool, ...]) -> None:
        programs = ", ".join(dict.fromkeys(tool.program for tool in tools))
        try:
            if isinstance(self._builder, NoBuilder):
                raise self._builder
            files = self._builder.read_files(image.reference, self._platforms[0], rules.files_to_read(tools))
        except Failure as failure:
            self._task.warn(f"{image.label}: was not checked for {programs}, which its pushes need: {failure}")
            return
        refuse(_REFUSED, rules.tool_refusals(image, tools, files))
        self._supplied.tools += map(image.tool_mark, tools)
