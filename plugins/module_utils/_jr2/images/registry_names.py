"""What an image reference means to Docker and to a kubelet, and which registries need no trusted TLS."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Collection
from dataclasses import dataclass

from ..._core.errors import Failure

DOCKER_HUB = "docker.io"
DIGEST = r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}"
_HUB_NAMES = (DOCKER_HUB, "index.docker.io", "registry-1.docker.io")
_HOST = r"(?:[A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:]+\])(?::[0-9]{1,5})?"
_SEGMENT = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REST = rf"(?P<repository>{_SEGMENT}(?:/{_SEGMENT})*)(?::(?P<tag>\w[\w.-]{{0,127}}))?(?:@(?P<digest>{DIGEST}))?"


@dataclass(frozen=True)
class ImageName:
    """`registry` is a host, with its port if the reference has one."""

    registry: str
    repository: str
    tag: str
    digest: str

    def __str__(self) -> str:
        """The full name, which every tool reads alike."""
        name = f"{self.registry}/{self.repository}"
        return f"{name}@{self.digest}" if self.digest else f"{name}:{self.tag}"

    @property
    def server(self) -> str:
        return "registry-1.docker.io" if self.registry == DOCKER_HUB else self.registry


def parse_reference(reference: str) -> ImageName:
    first, slash, rest = reference.partition("/")
    if not slash or not (first == "localhost" or re.search(r"[.:A-Z]", first)):
        first, rest = DOCKER_HUB, reference
    parts = re.fullmatch(_REST, rest, re.ASCII)
    if not parts or not re.fullmatch(_HOST, first):
        shown = re.sub(r"^.*@(?!sha\d+:)", "***@", reference)
        raise Failure(
            f"{shown!r} is not an image reference. Write registry/name:tag, "
            "with the name in lower case, no scheme and no login."
        )
    registry, repository = one_spelling(first), parts["repository"]
    if registry == DOCKER_HUB and "/" not in repository:
        repository = f"library/{repository}"
    return ImageName(registry, repository, parts["tag"] or "latest", parts["digest"] or "")


def one_spelling(registry: str) -> str:
    return DOCKER_HUB if registry in _HUB_NAMES else registry


def is_insecure_registry(registry: str, insecure: Collection[str]) -> bool:
    return registry.lower() in {entry.lower() for entry in insecure} or is_loopback(registry)


def is_loopback(registry: str) -> bool:
    host = re.sub(r":\d+$", "", registry).strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
