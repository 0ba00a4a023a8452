"""An Instance's settings, typed. `path` is where in the variables a thing was written, for messages."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ..._kube.objects import Object
from ..._kube.patches import Patch
from ..images.catalog import ImageSettings
from ..upstream.release import INSTANCE_LABEL, MANAGED_BY, Images, compact, short_hash
from .hosts import Host


@dataclass(frozen=True)
class Instance:
    name: str
    namespace: str

    @property
    def labels(self) -> dict[str, str]:
        return {INSTANCE_LABEL: self.name, **MANAGED_BY}


@dataclass(frozen=True)
class KeyRef:
    secret: str
    key: str


@dataclass(frozen=True)
class Secret:
    path: str
    name: str
    value: str = field(default="", repr=False)
    source: KeyRef | None = None
    hosts: tuple[str, ...] | None = None
    headers: tuple[str, ...] | None = None
    paths: tuple[str, ...] | None = None

    @property
    def source_record(self) -> Object:
        return {"kind": "secret", **vars(self.source)} if self.source else {"kind": "literal"}


@dataclass(frozen=True)
class Variable:
    path: str
    name: str
    value: str | None = field(default=None, repr=False)
    value_from: Object | None = None


@dataclass(frozen=True)
class Harness:
    path: str
    # As in harness.json, so without the key.
    provider: Object
    api_key: str = field(repr=False)
    catalog: dict[str, Object] | None
    env: tuple[Variable, ...]
    env_from: tuple[Object, ...]

    @property
    def literal_env(self) -> dict[str, str]:
        return {variable.name: variable.value for variable in self.env if variable.value is not None}

    @property
    def referenced_env(self) -> list[Object]:
        return [{"name": each.name, "valueFrom": each.value_from} for each in self.env if each.value_from]


@dataclass(frozen=True)
class GitAccess:
    ssh_key: str = ""
    token: str = field(default="", repr=False)
    # The environment variable that the token is read from, if it is not given directly.
    token_variable: str = ""

    @property
    def has_token(self) -> bool:
        return bool(self.token or self.token_variable)


@dataclass(frozen=True)
class Signer:
    format: str
    secret: str
    name: str
    email: str


@dataclass(frozen=True)
class GitCredential:
    path: str
    match: str
    clone: GitAccess
    push: GitAccess
    sign: Signer | None
    committer: Object | None

    @property
    def clone_secret(self) -> str:
        return f"jr2-git-{short_hash(self.match, 8)}"

    @property
    def push_secret(self) -> str:
        return f"jr2-git-push-{short_hash(self.match, 8)}"


@dataclass(frozen=True)
class Effect:
    path: str = field(compare=False)
    kind: str
    secrets: tuple[str, ...] = ()
    scheme: str = ""
    host: Host | None = None
    timeout_ms: int = 0
    slot: str = ""
    sign: bool = False
    # Signing rewrites the commits anyway, so jr2 records only an unsigned squash.
    squash: bool = False
    repo: str = field(default="", compare=False)


@dataclass(frozen=True)
class Workspace:
    path: str
    workflow: str
    route: tuple[Any, ...]
    models: tuple[str, ...]
    secrets: tuple[str, ...]
    effects: tuple[Effect, ...]
    # The URLs that it binds, or None if they were not given.
    repos: tuple[str, ...] | None

    @property
    def key(self) -> str:
        return f"ws-{short_hash(compact([self.workflow, self.route]), 16)}"


@dataclass(frozen=True)
class Needs:
    """What the Workflows ask for."""

    workspaces: tuple[Workspace, ...]
    menu_models: tuple[str, ...]
    instance_harness: bool
    effects: tuple[Effect, ...]


@dataclass(frozen=True)
class Settings:
    instance: Instance
    needs: Needs
    secrets: tuple[Secret, ...]
    harness: Harness
    git: tuple[GitCredential, ...]
    ca_bundle: str
    images: Images
    image_settings: ImageSettings
    # The map that is written. A plan completes it from `image_settings`.
    sandbox_images: dict[str, Object]
    # `nodeSelector` and `tolerations`, each only if it is set.
    sandbox_placement: Object
    sandbox_resources: Object
    # The same and `affinity`, for the Orchestrator, the Instance Harness and the Effector.
    own_placement: Object
    # By a workload's name, what to merge into its main container's.
    resources: dict[str, Object]
    patches: tuple[Patch, ...]
    # A tier that is not named here gets jr2's own class.
    named_classes: dict[str, str]
    manage_operator: bool
    preflight: bool
    storage_class: str
    storage_size: str
    pull_secrets: tuple[str, ...]
    namespace_labels: dict[str, str]
    token_rotation: str
    signing_key_rotation: str
    ca_rotation: str
    force_rotation: bool
    # Variables that were left out, which must not be read as "remove it".
    unset: frozenset[str]
    # The variable by which the user says that there is to be no Instance Harness, or "".
    harness_removed_by: str
    # Whether the variables lie over a config.
    has_config: bool

    @property
    def sandboxed(self) -> bool:
        return bool(self.needs.workspaces)

    @property
    def secrets_place(self) -> str:
        return "jr2_secrets or the secrets of jr2.config.ts" if self.has_config else "jr2_secrets"

    def priority_class(self, tier: str) -> str:
        return self.named_classes.get(tier) or f"jr2-{tier}"
