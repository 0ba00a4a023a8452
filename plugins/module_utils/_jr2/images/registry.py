"""Asks a registry whether it has an image, and as whom that runs. It needs no builder."""

from __future__ import annotations

import contextlib
import hashlib
import re
from collections.abc import Collection
from typing import Any

from .registry_http import Reply, Transport, Unanswered
from .registry_names import DIGEST, ImageName, parse_reference
from .registry_session import DENIED, Session, json_object

__all__ = ["Unanswered", "image_user"]

_MANIFESTS = (
    "application/vnd.oci.image.index.v1+json, application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json"
)
_CONFIGS = ("application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json")
# The last is Harbor's.
_ABSENT = ("MANIFEST_UNKNOWN", "NAME_UNKNOWN", "NOT_FOUND")
_PLATFORMS = (("linux", "amd64"), ("linux", "arm64"))
_DEEPEST_INDEX = 2


def image_user(reference: str, insecure: Collection[str]) -> str | None:
    """The image's USER word for word ("" for none). None only when the registry says that there is no such image."""
    image = parse_reference(reference)
    try:
        with contextlib.closing(Transport(image.registry, insecure)) as transport:
            return _Lookup(image, Session(image, transport)).user()
    except Unanswered as error:
        raise Unanswered(f"Cannot look up {reference}: {error}") from None


class _Lookup:
    def __init__(self, image: ImageName, session: Session) -> None:
        self._image, self._session = image, session

    def user(self) -> str | None:
        reply = self._session.get(f"manifests/{self._image.digest or self._image.tag}", _MANIFESTS)
        if reply.status == 404 and self._session.is_own(reply.url) and _says_absent(reply):
            return None
        try:
            users = self._users(self._document(reply, self._image.digest), depth=0)
        except (KeyError, TypeError, AttributeError):
            raise Unanswered("the answer is not a container image.") from None
        if not users:
            raise Unanswered("it has no image for linux/amd64 or linux/arm64.")
        if len(users) > 1:
            raise Unanswered(f"its platforms have different users: {', '.join(map(repr, sorted(users)))}.")
        return users.pop()

    def _users(self, manifest: dict[str, Any], depth: int) -> set[str]:
        if "manifests" in manifest and depth < _DEEPEST_INDEX:
            parts = (self._part("manifests", entry) for entry in manifest["manifests"] if _can_run(entry))
            return {user for part in parts for user in self._users(part, depth + 1)}
        if manifest["config"]["mediaType"] in _CONFIGS:
            user = (self._part("blobs", manifest["config"]).get("config") or {}).get("User") or ""
            if isinstance(user, str):
                return {user}
        raise Unanswered("the answer is not a container image.")

    def _part(self, kind: str, descriptor: dict[str, Any]) -> dict[str, Any]:
        digest = descriptor["digest"]
        if not re.fullmatch(DIGEST, digest):
            raise Unanswered("its manifest names a part by something that is not a digest.")
        return self._document(self._session.get(f"{kind}/{digest}", f"{_MANIFESTS}, */*"), digest)

    def _document(self, reply: Reply, digest: str) -> dict[str, Any]:
        if reply.status in DENIED:
            raise Unanswered(
                f"the registry refused access ({reply.status}). Log in to {self._image.registry} with docker login, "
                "podman login or buildah login. Some registries answer like this until the repository exists."
            )
        if reply.status != 200:
            raise Unanswered(f"the answer has the HTTP status {reply.status}.")
        algorithm, _, expected = digest.partition(":")
        if digest and hashlib.new(algorithm, reply.body).hexdigest() != expected:
            raise Unanswered(f"the answer for {digest} has another digest.")
        if document := json_object(reply.body):
            return document
        raise Unanswered("the answer is not a container image.")


def _says_absent(reply: Reply) -> bool:
    """Any web server can answer 404. Only a registry gives these codes."""
    errors = json_object(reply.body).get("errors")
    return isinstance(errors, list) and any(isinstance(one, dict) and one.get("code") in _ABSENT for one in errors)


def _can_run(entry: dict[str, Any]) -> bool:
    if "vnd.docker.reference.type" in (entry.get("annotations") or {}):  # An attestation.
        return False
    platform = entry.get("platform")
    return (platform["os"], platform["architecture"]) in _PLATFORMS if platform else "artifactType" not in entry
