"""What a plan asks of the controller about images, and the answer.

A plan can run on another host, and the contexts and the builder are on the controller. Both travel in a task's
result, so neither holds a reference: a registry can come from jr2_env.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._core.errors import Failure

RESULT_KEY = "image_errands"


@dataclass
class Errands:
    # The nodes', if the settings name none.
    platforms: list[str] = field(default_factory=list)
    # The kind cluster that the context names.
    kind: str = ""
    # By key. These may be missing from the registry, or have a user that is not known.
    obtain: list[str] = field(default_factory=list)
    # By key, each with its user. These are live, and a push needs more of them than has been checked.
    inspect: dict[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.obtain or self.inspect)


@dataclass
class Supplied:
    platforms: list[str] = field(default_factory=list)
    # By each image's id. None where the registry could not say.
    users: dict[str, str | None] = field(default_factory=dict)
    # The marks of the tools that were found.
    tools: list[str] = field(default_factory=list)
    # The contexts that were built, or would be.
    built: list[str] = field(default_factory=list)


class ErrandsFirst(Failure):
    """The action runs the errands and plans again, so users see this only where it cannot."""

    def __init__(self) -> None:
        super().__init__(
            "Sandbox images must be built or looked up first, which a task with async cannot do. Run it without async."
        )
