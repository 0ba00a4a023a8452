"""Finds an image builder that works."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Collection

from ..._core.errors import Failure
from .builder import Builder
from .builder_containers import Buildah, Podman
from .builder_docker import Docker
from .catalog import BUILDERS

__all__ = ["BUILDERS", "Builder", "NoBuilder", "find_builder"]

_CLASSES: dict[str, type[Builder]] = {"docker": Docker, "podman": Podman, "buildah": Buildah}


class NoBuilder(Failure):
    """The message is a clause that says why each candidate does not work."""


def find_builder(name: str, insecure: Collection[str], progress: Callable[[str], None]) -> Builder:
    """The builder `name`, or for "" the first that works."""
    if name and name not in BUILDERS:
        raise NoBuilder(f"{name!r} is not one of {', '.join(BUILDERS)}")
    reasons = []
    for candidate in [name] if name else BUILDERS:
        program = shutil.which(candidate)
        if program is None:
            reasons.append(f"{candidate} is not on PATH")
            continue
        builder = _CLASSES[candidate](candidate, program, insecure, progress)
        try:
            reason = builder.why_unusable()
        except Failure as failure:
            reason = f"{candidate} does not work ({str(failure).splitlines()[0]})"
        if reason is None:
            return builder
        reasons.append(reason)
    raise NoBuilder("; ".join(reasons))
