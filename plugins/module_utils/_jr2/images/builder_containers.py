"""Podman and Buildah, which share a store and most commands, made to give the image that Docker would."""

from __future__ import annotations

import contextlib
import os
import tempfile
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .builder import Builder, common_user, find_kind, label_options, user_in
from .builder_archive import files_in_archive
from .registry_names import ImageName, is_insecure_registry, parse_reference


@dataclass(frozen=True)
class _Stored:
    id: str
    platform: str
    user: str


class _ContainersBuilder(Builder):
    """Images get their full names. A short one would mean localhost/NAME here, and docker.io/... to a kubelet."""

    _INSPECT: tuple[str, ...]
    _PULL_AGAIN: tuple[str, ...]

    def __init__(self, name: str, program: str, insecure: Collection[str], progress: Callable[[str], None]) -> None:
        super().__init__(name, program, insecure, progress)
        # A manifest list's members have no names of their own.
        self._members: dict[tuple[ImageName, str], str] = {}

    def why_unusable(self) -> str | None:
        outcome = self._try("info")
        return None if outcome.succeeded else f"{self.name} does not work ({outcome.last_line})"

    def check_platforms(self, platforms: Sequence[str]) -> None:
        """Neither can say beforehand, and only a RUN needs emulation."""

    def build(self, context: Path, reference: str, platforms: Sequence[str], labels: Mapping[str, str]) -> str:
        image, context = parse_reference(reference), context.absolute()
        # The OCI format would drop SHELL, HEALTHCHECK and ONBUILD. With no --file, a Containerfile would win.
        options = ["--format", "docker", "--layers", "--file", str(context / "Dockerfile"), *_ignore_options(context)]
        options += [*label_options(labels), str(context)]
        if len(platforms) == 1:
            return self._build_one(reference, platforms[0], ["-t", str(image), *options]).user
        # An earlier build leaves a list under this name, and a pull leaves a plain image.
        if not self._try("manifest", "rm", str(image)).succeeded:
            self._try("rmi", str(image))
        members = {platform: self._build_one(reference, platform, options) for platform in platforms}
        user = common_user(reference, {platform: member.user for platform, member in members.items()})
        doing = f"listing the platforms of {reference}"
        self._run(doing, "manifest", "create", str(image))
        for platform, member in members.items():
            self._run(doing, "manifest", "add", str(image), f"containers-storage:{member.id}")
            self._members[image, platform] = member.id
        return user

    def read_files(self, reference: str, platform: str, paths: Sequence[str]) -> dict[str, bytes]:
        """From an archive: `buildah from` would run the image's ONBUILD steps, and a mount needs privileges."""
        image = parse_reference(reference)
        source = self._members.get((image, platform)) or self._local(image, platform) or self._pull(image, platform)
        with self._saved(reference, source) as archive:
            return files_in_archive(archive, paths)

    def push(self, reference: str, platforms: Sequence[str]) -> None:
        image = parse_reference(reference)
        command = ["push"] if len(platforms) == 1 else ["manifest", "push", "--all"]
        self._run(f"pushing {reference}", *command, *self._tls_options(image), str(image), f"docker://{image}")

    def load_into_kind(self, reference: str, cluster: str) -> None:
        kind, name = find_kind(reference), str(parse_reference(reference))
        with self._saved(reference, name, name) as archive:
            self._kind_load(kind, ["image-archive", str(archive)], reference, cluster)

    @abstractmethod
    def _stored(self, description: dict[str, Any]) -> _Stored: ...

    @abstractmethod
    def _save_command(self, source: str, archive: Path, name: str) -> list[str]: ...

    def _tls_advice(self) -> str:
        return (
            "put its CA under /etc/containers/certs.d, or list it in jr2_insecure_registries. "
            "A base image's registry is marked insecure in registries.conf."
        )

    def _tls_options(self, image: ImageName) -> list[str]:
        """Saying `true` would overrule the user's registries.conf. A build gets neither: it pulls from anywhere."""
        return ["--tls-verify=false"] if is_insecure_registry(image.registry, self._insecure) else []

    def _build_one(self, reference: str, platform: str, options: Sequence[str]) -> _Stored:
        with tempfile.TemporaryDirectory(prefix="jr2-image-") as folder:
            id_file = Path(folder, "id")
            doing = f"building {reference} for {platform}"
            self._run(doing, "build", "--platform", platform, "--iidfile", str(id_file), *options)
            built = id_file.read_text().strip().removeprefix("sha256:")
        answer = self._run(f"inspecting {reference}", *self._INSPECT, built, answers=True)
        return self._stored(self._parsed(answer, reference))

    def _local(self, image: ImageName, platform: str) -> str | None:
        outcome = self._try(*self._INSPECT, str(image))
        stored = self._stored(self._parsed(outcome.answer, str(image))) if outcome.succeeded else None
        return stored.id if stored and stored.platform == platform else None

    def _pull(self, image: ImageName, platform: str) -> str:
        options = ["--quiet", "--platform", platform, *self._tls_options(image), *self._PULL_AGAIN]
        return self._run(f"pulling {image}", "pull", *options, str(image), answers=True).decode().strip()

    @contextlib.contextmanager
    def _saved(self, reference: str, source: str, name: str = "") -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="jr2-image-") as folder:
            archive = Path(folder, "image.tar")
            self._run(f"saving {reference}", *self._save_command(source, archive, name))
            yield archive


class Podman(_ContainersBuilder):
    _INSPECT = ("image", "inspect")
    _PULL_AGAIN = ()

    def _stored(self, description: dict[str, Any]) -> _Stored:
        platform = f"{description.get('Os')}/{description.get('Architecture')}"
        return _Stored(str(description.get("Id")), platform, user_in(description.get("Config")))

    def _save_command(self, source: str, archive: Path, name: str) -> list[str]:
        """Podman records the name by which it is asked."""
        return ["save", "--format", "docker-archive", "--output", str(archive), source]


class Buildah(_ContainersBuilder):
    _INSPECT = ("inspect", "--type", "image")
    _PULL_AGAIN = ("--policy", "always")  # By itself it would settle for another platform's local image.

    def _stored(self, description: dict[str, Any]) -> _Stored:
        image = description.get("OCIv1") or {}
        platform = f"{image.get('os')}/{image.get('architecture')}"
        return _Stored(str(description.get("FromImageID")), platform, user_in(image.get("config")))

    def _save_command(self, source: str, archive: Path, name: str) -> list[str]:
        return ["push", source, f"docker-archive:{archive}:{name}".removesuffix(":")]


def _ignore_options(context: Path) -> list[str]:
    """Docker knows no .containerignore, which would win here."""
    if not any((context / name).exists() for name in (".containerignore", "Dockerfile.containerignore")):
        return []
    dockers = (context / name for name in ("Dockerfile.dockerignore", ".dockerignore"))
    return ["--ignorefile", next((str(file) for file in dockers if file.exists()), os.devnull)]
