"""One version of Substrate as it was rendered. It is enough to judge it, or to go back to it, without its source."""

from __future__ import annotations

import base64
import hashlib
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..._kube.objects import Object, Ref, dig, skeleton
from ..live.workloads import pod_spec
from ..render.authentication import AUTHENTICATION, own_issuer
from ..render.manifests import Item


@dataclass(frozen=True)
class Release:
    version: str
    commit: str
    tree: str
    # Only those built from the source.
    images: dict[str, str]
    items: list[Item]
    migrations: dict[str, str]
    # The compiled proto, as base64.
    descriptors: str
    node_selector: dict[str, str]
    asset_image: str
    database_schema: str
    pool_suffix: str
    # The variables that must not simply be forgotten.
    given: list[str]
    # What its workers need on their namespaces' default accounts.
    pull_secrets: tuple[str, ...] = ()
    # Whether its patches are known to have been merged by Kubernetes' keys, and not by the earlier rule.
    merged_by_keys: bool = False

    @property
    def items_digest(self) -> str:
        return hashlib.sha256(json.dumps(list(map(_stored, self.items)), sort_keys=True).encode()).hexdigest()[:16]

    @property
    def outline_fact(self) -> str:
        """What an approval covers of it besides its objects."""
        return json.dumps([self.version, self.commit, self.node_selector, self.asset_image], sort_keys=True)

    @property
    def refs(self) -> set[Ref]:
        return {item.ref for item in self.items}

    def of_kind(self, kind: str) -> list[Object]:
        return [item.body for item in self.items if item.body["kind"] == kind]

    def workloads(self, stage: str) -> list[Object]:
        return [item.body for item in self.items if item.stage == stage and pod_spec(item.body)]

    def claims(self) -> Iterator[tuple[Ref, Ref, Object]]:
        """Each StatefulSet, with the claim that Kubernetes makes for its first pod, and that claim's template."""
        for workload in self.of_kind("StatefulSet"):
            ref = Ref.of(workload)
            for template in dig(workload, "spec", "volumeClaimTemplates") or []:
                name = f"{template['metadata']['name']}-{ref.name}-0"
                yield ref, Ref("v1", "PersistentVolumeClaim", name, ref.namespace), template

    @property
    def atelet(self) -> Object:
        return self.workloads("atelet")[0]

    @property
    def issuer(self) -> str:
        return own_issuer(next((item.body for item in self.items if item.ref == AUTHENTICATION), None))

    def as_data(self, earlier: Object) -> Object:
        """Keeps the unknown fields of `earlier`, this version as it was stored. Of a Secret, only its name is kept."""
        unknown = {Ref.of(body): rest for _stage, body, *rest in earlier.get("items", [])}
        items = [[*_stored(item), *unknown.get(item.ref, [])] for item in self.items]
        return {
            **earlier,
            "version": self.version,
            "commit": self.commit,
            "tree": self.tree,
            "images": self.images,
            "items": items,
            "migrations": self.migrations,
            "descriptors": self.descriptors,
            "node_selector": self.node_selector,
            "asset_image": self.asset_image,
            "database_schema": self.database_schema,
            "pool_suffix": self.pool_suffix,
            "given": self.given,
            **({"pull_secrets": list(self.pull_secrets)} if self.pull_secrets or "pull_secrets" in earlier else {}),
            # A digest, since an earlier release would keep the mark while it renders by its own rule.
            **({"merged_by_keys": self.items_digest} if self.merged_by_keys else {}),
        }

    @classmethod
    def from_data(cls, data: Object) -> Release:
        release = cls(
            version=data["version"],
            commit=data["commit"],
            tree=data["tree"],
            images=data["images"],
            items=[Item(stage, body) for stage, body, *_unknown in data["items"]],
            migrations=data["migrations"],
            descriptors=data["descriptors"],
            node_selector=data["node_selector"],
            asset_image=data["asset_image"],
            database_schema=data["database_schema"],
            pool_suffix=data["pool_suffix"],
            given=data["given"],
            pull_secrets=tuple(data.get("pull_secrets", ())),
        )
        return replace(release, merged_by_keys=data.get("merged_by_keys") == release.items_digest)


def _stored(item: Item) -> tuple[str, Object]:
    return item.stage, skeleton(item.ref) if item.ref.is_a("Secret") else item.body


def pack(value: Any) -> str:
    return base64.b64encode(zlib.compress(json.dumps(value, sort_keys=True).encode(), 9)).decode()


def unpack(text: str) -> Any:
    return json.loads(zlib.decompress(base64.b64decode(text)))
