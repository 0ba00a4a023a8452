"""What every renderer is given."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from ..._kube.objects import Object, Ref, encode_data, skeleton
from ..inputs.placement import Placement, literals
from ..inputs.settings import Secret, Settings
from ..keys.held_pki import HeldPki
from ..keys.rotation import ca_rotation, rotations
from ..keys.tokens import Keys
from ..live.observation import HARNESS_BY_FLAG, Observation, local_ref
from ..upstream import release
from ..upstream.kit import Kit


@dataclass
class Context:
    """Keys that the cluster lacks are drawn once here, so that all layers of one plan agree on them."""

    settings: Settings
    placement: Placement
    seen: Observation
    kit: Kit
    adopt: bool = False
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The marks of the tools that were found in the Sandbox images.
    image_tools: list[str] = field(default_factory=list)
    # What is wrong with jr2_patches, as rendering finds it.
    problems: list[str] = field(default_factory=list)

    @cached_property
    def keys(self) -> Keys:
        stored = self.seen.secret(release.INSTANCE_SECRET)
        return Keys.kept_or_new({name: value for name, value in stored.items() if name not in self.rotated_keys})

    @property
    def rotated_keys(self) -> set[str]:
        """The entries of `jr2-instance` that this plan replaces because it is asked to."""
        stored = self.seen.named("Secret", release.INSTANCE_SECRET)
        return {name for each in rotations(self.settings) if each.is_due(stored) for name in each.keys}

    @property
    def now(self) -> datetime:
        return datetime.fromtimestamp(self.seen.now, UTC)

    @property
    def rotates_ca(self) -> bool:
        stored = self.seen.named("Secret", release.HELD_CA_SECRET)
        return bool(self.placement.held) and ca_rotation(self.settings).is_due(stored)

    @property
    def conversations_dropped_by(self) -> str:
        """The variable that asks for the Harness's claim to go with the Harness, or ""."""
        asked = "" if self.settings.needs.instance_harness else self.settings.harness_removed_by
        says_nothing = asked == "jr2_menu_models" and HARNESS_BY_FLAG in self.seen.inventory.notes
        return "" if says_nothing else asked

    @cached_property
    def pki(self) -> HeldPki | None:
        if not self.placement.held:
            return None
        stored_ca = {} if self.rotates_ca else self.seen.secret(release.HELD_CA_SECRET)
        stored_leaves = self.seen.secret(release.HELD_TLS_SECRET)
        return HeldPki.kept_or_new(
            self.settings.instance.name, self.placement.hosts, self.now, stored_ca, stored_leaves
        )

    def ref(self, kind: str, name: str) -> Ref:
        return local_ref(self.settings.instance, kind, name)

    def object(self, kind: str, name: str, labels: Mapping[str, str] | None = None, /, **fields: Any) -> Object:
        return {**skeleton(self.ref(kind, name), labels={**self.settings.instance.labels, **(labels or {})}), **fields}

    def secret(self, name: str, data: Mapping[str, str | bytes], labels: Mapping[str, str] | None = None) -> Object:
        return self.object("Secret", name, labels, type="Opaque", **({"data": encode_data(data)} if data else {}))

    def config_map(self, name: str, data: Mapping[str, str], labels: Mapping[str, str] | None = None) -> Object:
        return self.object("ConfigMap", name, labels, **({"data": dict(data)} if data else {}))

    def digest_of_values(self, in_literals: Iterable[Secret], in_references: Iterable[Secret]) -> Iterator[str]:
        """The part of a roll digest that covers secrets' values."""
        for name, value in sorted(literals(in_literals).items()):
            yield f"{name}={value}"
        for secret in in_references:
            if secret.source:
                stored = self.seen.stored_value(secret.source)
                yield f"{secret.name}<-{'' if stored is None else self.keys.stored_value_digest(secret.source, stored)}"
