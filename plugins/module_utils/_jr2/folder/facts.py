"""What an Instance's Workflows and config ask of the cluster, as plain data with no secret's value."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from ..._core.errors import Failure

_FORMAT = 1


@dataclass(frozen=True)
class Walk:
    """`workspaces`, `menu_models` and `effects` have the shapes of the `jr2_` variables of those names.

    An Effect's `url` is only an origin, since jr2 reports no more. A Workspace's `repos` are the URLs that it binds.
    `image_contexts` are the `file:` contexts, each with its `name` and its `path` from the Instance's folder.
    `config` has the keys that the Orchestrator reads from its own copy.
    """

    workspaces: list[dict[str, Any]]
    menu_models: list[str]
    instance_harness: bool
    effects: list[dict[str, Any]]
    workflows: list[str]
    image_contexts: list[dict[str, str]]
    config: dict[str, Any]
    # For each Workspace, the images that it names as `sandbox` and `effector`: None, a `path` or a `ref`.
    workspace_images: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def to_json(self) -> str:
        return json.dumps({"format": _FORMAT, **asdict(self)}, indent=2)

    @classmethod
    def from_json(cls, text: str | bytes) -> Walk:
        try:
            data = json.loads(text)
            if data["format"] == _FORMAT:
                return cls(**{each.name: data[each.name] for each in fields(cls)})
        except (ValueError, KeyError, TypeError):
            pass
        raise Failure(
            "The saved list of what the Workflows need is damaged, or from another version of this collection. "
            "Run jr2_pack.yml again."
        )
