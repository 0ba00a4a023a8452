"""What every image builder does, and what their commands have in common."""

from __future__ import annotations

import json
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..._core.errors import Failure
from .builder_commands import QUICK, SLOW, Outcome, run_command

_DENIED = re.compile(
    r"unauthorized|authentication required|no basic auth credentials|access (?:to the resource is )?denied"
    r"|(?<!permission )\bdenied:|insufficient_scope|403 Forbidden|invalid username/password",
    re.I,
)
_UNTRUSTED = re.compile(r"x509: |HTTP response to HTTPS client")


class Builder(ABC):
    def __init__(self, name: str, program: str, insecure: Collection[str], progress: Callable[[str], None]) -> None:
        self.name = name
        self._program, self._insecure, self._progress = program, insecure, progress

    @abstractmethod
    def why_unusable(self) -> str | None:
        """A clause, or None if it works."""

    @abstractmethod
    def check_platforms(self, platforms: Sequence[str]) -> None:
        """Fail if it is known that these cannot be built. Writes nothing."""

    @abstractmethod
    def build(self, context: Path, reference: str, platforms: Sequence[str], labels: Mapping[str, str]) -> str:
        """Return the image's USER, which must be the same on every platform."""

    @abstractmethod
    def read_files(self, reference: str, platform: str, paths: Sequence[str]) -> dict[str, bytes]:
        """Those that are files in the image, which is pulled if need be. Nothing in it is run."""

    @abstractmethod
    def push(self, reference: str, platforms: Sequence[str]) -> None:
        """Deliver what `build` made to its registry, unless the build had to."""

    @abstractmethod
    def load_into_kind(self, reference: str, cluster: str) -> None:
        """Deliver what `build` made to every node of a kind cluster."""

    @abstractmethod
    def _tls_advice(self) -> str: ...

    def _try(self, *arguments: str) -> Outcome:
        doing = f"waiting for `{self.name} {arguments[0]}`"
        return run_command([self._program, *arguments], doing, self._progress, QUICK, answers=True)

    def _run(self, doing: str, *arguments: str, answers: bool = False) -> bytes:
        outcome = run_command([self._program, *arguments], doing, self._progress, SLOW, answers=answers)
        if not outcome.succeeded:
            raise self._failure(doing, outcome)
        return outcome.answer

    def _failure(self, doing: str, outcome: Outcome) -> Failure:
        return Failure(f"{self.name} failed {doing}.{self._advice(outcome.tail)}\n{outcome.tail}".strip())

    def _advice(self, said: str) -> str:
        if _UNTRUSTED.search(said):
            return f" If it is a registry's TLS that is not trusted: {self._tls_advice()}"
        if _DENIED.search(said):
            return f" If it is a registry that refused access, log in with `{self.name} login`, and check the name."
        if "exec format error" in said.lower():
            return " To build for another architecture, install binfmt emulation (qemu-user-static)."
        if "short-name" in said:
            return " Give the base image its full name in the Dockerfile, such as docker.io/library/node."
        return ""

    def _parsed(self, answer: bytes, reference: str) -> dict[str, Any]:
        """What `inspect` says of one image, which some builders wrap in a list."""
        try:
            value = json.loads(answer)
        except ValueError:
            value = None
        value = value[0] if isinstance(value, list) and value else value
        if not isinstance(value, dict):
            raise Failure(f"{self.name} did not describe {reference} in JSON. Check its version.")
        return value

    def _kind_load(self, kind: str, source: Sequence[str], reference: str, cluster: str) -> None:
        doing = f"loading {reference} into the cluster {cluster}"
        outcome = run_command([kind, "load", *source, "--name", cluster], doing, self._progress, SLOW, answers=False)
        if not outcome.succeeded:
            raise Failure(f"kind failed {doing}. Check that `kind get clusters` lists it.\n{outcome.tail}".strip())


def find_kind(reference: str) -> str:
    kind = shutil.which("kind")
    if kind is None:
        raise Failure(f"Loading {reference} needs kind, which is not on PATH. Install it, or set jr2_registry.")
    return kind


def label_options(labels: Mapping[str, str]) -> list[str]:
    return [word for name, value in labels.items() for word in ("--label", f"{name}={value}")]


def user_in(config: Mapping[str, Any] | None) -> str:
    return str((config or {}).get("User") or "")


def common_user(reference: str, users: Mapping[str, str]) -> str:
    """`users` is by platform."""
    if len(set(users.values())) != 1:
        found = ", ".join(f"{user!r} on {platform}" for platform, user in users.items())
        raise Failure(f"{reference} must have one user on all platforms, and has {found}. Set USER in its Dockerfile.")
    return next(iter(users.values()))
