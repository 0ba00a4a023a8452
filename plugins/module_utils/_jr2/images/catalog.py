"""Which Sandbox images an Instance wants, under the names that jr2 gives them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..._kube.objects import Object
from ..upstream.release import INSTANCE_LABEL, short_hash

DEFAULT = "default"
DEFAULT_PATH = "images/default"
BUILDERS = ("docker", "podman", "buildah")
PLATFORMS = ("linux/amd64", "linux/arm64")


@dataclass(frozen=True)
class BuildContext:
    # In the map: `default`, or the digest.
    key: str
    # From the Instance's folder, and in the Assembly.
    path: str
    staged: str
    name: str
    digest: str
    # Why it cannot be built.
    problem: str


@dataclass(frozen=True)
class PushTool:
    """A program that a push needs in its image."""

    program: str
    # As a message names it.
    push: str


@dataclass(frozen=True)
class ImageSettings:
    instance: str = ""
    # By key, each with its `ref` and perhaps its `user`. None if `jr2_sandbox_images` is unset.
    given: dict[str, Object] | None = None
    # What `jr2_pack.yml` built or was given. In place of a `ref` that came from jr2_env, it has `architectures`.
    packed: dict[str, Object] = field(default_factory=dict)
    # None where there is no folder to say.
    contexts: tuple[BuildContext, ...] | None = None
    # The keys of the images that must run as a plain user. None where the Workflows cannot be asked.
    confined: frozenset[str] | None = None
    tools: dict[str, tuple[PushTool, ...]] = field(default_factory=dict)
    registry: str = ""
    platforms: tuple[str, ...] | None = None
    builder: str = ""
    insecure: tuple[str, ...] = ()

    @property
    def ready_made(self) -> dict[str, Object]:
        """An explicit `{}` asks for the stock image in place of the default one."""
        contexts = {each.key: each for each in self.contexts or ()}
        packed = {}
        for key, entry in self.packed.items():
            if entry.get("ref"):
                packed[key] = entry
            elif self.registry and key in contexts:
                packed[key] = {"ref": self.reference(contexts[key], entry["architectures"]), "user": entry["user"]}
        if self.given == {}:
            packed.pop(DEFAULT, None)
        return packed | (self.given or {})

    @property
    def to_build(self) -> list[BuildContext]:
        settled = {*self.ready_made, *([DEFAULT] if self.given == {} else [])}
        return [each for each in self.contexts or () if each.key not in settled]

    @property
    def labels(self) -> dict[str, str]:
        return {"jr2.dev/kind": "sandbox", INSTANCE_LABEL: self.instance}

    def reference(self, context: BuildContext, platforms: Sequence[str]) -> str:
        tag = "-".join([context.digest, *architectures(platforms)])
        return f"{self.registry}/{self.stem}{context.name}:{tag}".removeprefix("/")

    @property
    def stem(self) -> str:
        return f"jr2-sandbox-{self.instance}-"

    def has_jr2s_name(self, reference: str) -> bool:
        return reference.rpartition("/")[2].startswith(self.stem)


@dataclass(frozen=True)
class Image:
    key: str
    reference: str
    # None while it is not known.
    user: str | None
    # As a message names it.
    label: str
    # Set if it is ours to build.
    context: BuildContext | None = None

    @property
    def id(self) -> str:
        """Stands for the reference in results, since a registry can come from jr2_env."""
        return short_hash(self.reference, 12)

    def tool_mark(self, tool: PushTool) -> str:
        return short_hash(f"{self.reference} {tool.program}", 12)


def architectures(platforms: Sequence[str]) -> list[str]:
    return sorted({platform.rpartition("/")[2] for platform in platforms})


def wanted_images(settings: ImageSettings, platforms: Sequence[str]) -> list[Image]:
    paths = {each.key: each.path for each in settings.contexts or ()}
    images = []
    for key, entry in settings.ready_made.items():
        label = f"jr2_sandbox_images.{key}" if key in (settings.given or {}) else "the pack's image"
        label += f" (for {paths[key]})" if key in paths else ""
        images.append(Image(key, entry["ref"], entry.get("user"), label))
    for context in settings.to_build:
        images.append(Image(context.key, settings.reference(context, platforms), None, context.path, context))
    return images
