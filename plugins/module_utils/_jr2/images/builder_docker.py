"""Docker, driven as `jr2 up` drives it, so that each finds the other's images and cache."""

from __future__ import annotations

import contextlib
import io
import re
import secrets
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..._core.errors import Failure
from .builder import Builder, common_user, find_kind, label_options, user_in
from .registry_names import parse_reference

_BUILDX_BUILDER = "jr2-kit"
_NO_SUCH_FILE = re.compile(r"No such container:path|Could not find the file|not a directory|too many links", re.I)


class Docker(Builder):
    def why_unusable(self) -> str | None:
        outcome = self._try("version")
        if re.search(rb"^Client:\s+Podman", outcome.answer, re.M):  # It names and picks files as Podman does.
            return "docker is Podman under another name"
        return None if outcome.succeeded else f"docker reaches no daemon ({outcome.last_line})"

    def check_platforms(self, platforms: Sequence[str]) -> None:
        if len(platforms) > 1 and not self._try("buildx", "version").succeeded:
            raise Failure(
                f"docker needs its buildx plugin to build for {' and '.join(platforms)} at once. "
                "Install that, use Podman or Buildah, or build for one platform."
            )
        outcome = self._try("buildx", "inspect")
        lines = re.findall(r"^\s*Platforms:(.*)", outcome.answer.decode(errors="replace"), re.M)
        offered = {word.rstrip("*") for line in lines for word in line.replace(",", " ").split()}
        missing = [platform for platform in platforms if platform not in offered]
        if outcome.succeeded and offered and missing:
            raise Failure(
                f"docker cannot build for {' or '.join(missing)}, only for {', '.join(sorted(offered))}. "
                "Install binfmt emulation (qemu-user-static), or build on a machine of that architecture."
            )

    def build(self, context: Path, reference: str, platforms: Sequence[str], labels: Mapping[str, str]) -> str:
        parse_reference(reference)
        options = ["--platform", ",".join(platforms), "-t", reference, *label_options(labels), str(context.absolute())]
        if len(platforms) > 1:
            return self._build_and_push(reference, options)
        self._run(f"building {reference}", "build", *options)
        answer = self._run(f"inspecting {reference}", "image", "inspect", reference, answers=True)
        return user_in(self._parsed(answer, reference).get("Config"))

    def read_files(self, reference: str, platform: str, paths: Sequence[str]) -> dict[str, bytes]:
        parse_reference(reference)
        # Named beforehand, so that it can be removed even if we are interrupted while it is made.
        container = f"jr2-read-{secrets.token_hex(8)}"
        try:
            create = ["create", "--name", container, "--platform", platform, reference, "never-run"]
            self._run(f"opening {reference}", *create)
            found = {path: self._read_file(reference, container, path) for path in paths}
        finally:
            with contextlib.suppress(Failure):
                self._try("rm", "-f", "-v", container)
        return {path: content for path, content in found.items() if content is not None}

    def push(self, reference: str, platforms: Sequence[str]) -> None:
        if len(platforms) == 1:
            self._run(f"pushing {reference}", "push", reference)

    def load_into_kind(self, reference: str, cluster: str) -> None:
        self._kind_load(find_kind(reference), ["docker-image", reference], reference, cluster)

    def _tls_advice(self) -> str:
        return (
            "put its CA under /etc/docker/certs.d, or list it both in the daemon's insecure-registries setting "
            "and in jr2_insecure_registries."
        )

    def _build_and_push(self, reference: str, options: Sequence[str]) -> str:
        """The daemon's own store cannot hold two platforms under one tag."""
        if not self._try("buildx", "inspect", _BUILDX_BUILDER).succeeded:
            driver = ["--driver", "docker-container", "--driver-opt", "network=host"]
            self._run(f"making the builder {_BUILDX_BUILDER}", "buildx", "create", "--name", _BUILDX_BUILDER, *driver)
        build = ["buildx", "build", "--builder", _BUILDX_BUILDER, "--provenance=false", "--push"]
        self._run(f"building and pushing {reference}", *build, *options)
        inspect = ["buildx", "imagetools", "inspect", reference, "--format", "{{json .Image}}"]
        answer = self._parsed(self._run(f"inspecting {reference}", *inspect, answers=True), reference)
        by_platform = {key: image for key, image in answer.items() if "/" in key} or {"its one platform": answer}
        return common_user(reference, {key: user_in(image.get("config")) for key, image in by_platform.items()})

    def _read_file(self, reference: str, container: str, path: str) -> bytes | None:
        """The daemon follows the links, inside the container. As a stream, nothing is unpacked on the controller."""
        outcome = self._try("cp", "-L", f"{container}:{path}", "-")
        if not outcome.succeeded:
            if _NO_SUCH_FILE.search(outcome.tail):
                return None
            raise self._failure(f"reading {path} of {reference}", outcome)
        try:
            with tarfile.open(fileobj=io.BytesIO(outcome.answer), mode="r:") as archive:
                member = archive.next()
                content = archive.extractfile(member) if member and member.isfile() else None
                return content.read() if content else None
        except tarfile.TarError:
            raise Failure(f"docker cp gave no archive for {path} of {reference}. Check its version.") from None
