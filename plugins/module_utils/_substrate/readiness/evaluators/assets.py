"""A SandboxConfig, by what lies in each node's cache. Neither it nor atelet reports on that."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ...._core.errors import some
from ...._kube.objects import Object, dig, labels_of
from ...._readiness.verdict import Verdict
from ...live.nodes import name_of
from ...names import CLASS_LABEL
from .common import worst

# From the path of each file in an asset to its SHA-256. A single file has the path ".".
Hashes = dict[str, str]


@dataclass(frozen=True)
class Asset:
    name: str
    sha256: str

    @property
    def is_archive(self) -> bool:
        return self.name == "gvisor"

    @property
    def entry(self) -> str:
        """Its name in the cache."""
        return f"{'gvisor' if self.is_archive else 'runsc'}-{self.sha256}"


@dataclass(frozen=True)
class Sighting:
    """What a pod found on one node."""

    # The node and the entries that were asked for. Another fingerprint calls for another look.
    fingerprint: str
    date: str
    entries: dict[str, Hashes]
    unfinished: bool = False
    # Why the pod gave no answer, or "".
    trouble: str = ""


def architecture(node: Object) -> str:
    return labels_of(node).get("kubernetes.io/arch", "")


def serves(node: Object, config: Object) -> bool:
    """atelet fetches a microvm's assets only where there is KVM."""
    has_kvm = any(name.endswith("/kvm") for name in dig(node, "status", "allocatable") or {})
    return dig(config, "spec", "sandboxClass") != "microvm" or has_kvm or labels_of(node).get(CLASS_LABEL) == "microvm"


def assets_for(node: Object, config: Object) -> list[Asset]:
    listed = dig(config, "spec", "assets", architecture(node)) or {} if serves(node, config) else {}
    return [Asset(name, asset["sha256"]) for name, asset in sorted(listed.items())]


def first_sights(sightings: Mapping[str, Sighting], known: Mapping[str, Hashes]) -> dict[str, Hashes]:
    """An archive is gone once unpacked, so its files' hashes are taken on trust, if all nodes that have it agree."""
    seen: dict[str, list[Hashes]] = {}
    for sighting in sightings.values():
        for entry, hashes in sighting.entries.items():
            if entry.startswith("gvisor-") and hashes:
                seen.setdefault(entry, []).append(hashes)
    agreed = {entry: all_[0] for entry, all_ in seen.items() if "runsc" in all_[0] and all_.count(all_[0]) == len(all_)}
    return {**agreed, **known}


def assets_verdict(
    config: Object | None, nodes: list[Object], sightings: Mapping[str, Sighting], first: Mapping[str, Hashes]
) -> Verdict:
    if not config:
        return Verdict("absent", "it does not exist")
    hosts = [node for node in nodes if serves(node, config)]
    if not hosts:
        return Verdict("pending", "no eligible node can run its sandbox class")
    assets = {asset for node in hosts for asset in assets_for(node, config)}
    checked = {
        asset.name: "its files are as when first seen" if asset.is_archive else "it has the expected hash"
        for asset in sorted(assets, key=lambda asset: asset.name)
    }
    date = min((sightings[name_of(node)].date for node in hosts if name_of(node) in sightings), default=None)
    evidence: Object = {"checked": checked, "date": date, "nodes": len(hosts)}
    if verdict := worst(trouble for node in hosts for trouble in node_troubles(config, node, sightings, first)):
        lacking = [node for node in hosts if _lacks_assets(config, node, sightings.get(name_of(node)))]
        evidence["nodesWithoutAssets"] = list(map(name_of, lacking))
        evidence["neverFetched"] = any(not sightings[name_of(node)].unfinished for node in lacking)
        return Verdict(verdict.state, verdict.reason, evidence)
    how = ", ".join(f"{name}: {method}" for name, method in checked.items())
    return Verdict("ready", f"its assets were intact on {len(hosts)} nodes at {date} ({how})", evidence)


def node_troubles(
    config: Object, node: Object, sightings: Mapping[str, Sighting], first: Mapping[str, Hashes]
) -> Iterator[Verdict]:
    name, assets = name_of(node), assets_for(node, config)
    sighting = sightings.get(name)
    if not assets and serves(node, config):
        yield Verdict("failed", f"it has no assets for {architecture(node)}, the architecture of node {name}")
    for asset in assets:
        if sighting is None or sighting.trouble:
            yield Verdict("unknown", f"node {name} was not checked{f': {sighting.trouble}' if sighting else ''}")
        elif not (found := sighting.entries.get(asset.entry)):
            how = "has not finished downloading" if sighting.unfinished else "is missing"
            yield Verdict("pending", f"the asset {asset.name} ({asset.entry}) {how} on node {name}")
        elif damage := _damage(asset, found, sightings, first):
            yield Verdict("failed", f"the asset {asset.name} ({asset.entry}) on node {name} {damage}")


def _lacks_assets(config: Object, node: Object, sighting: Sighting | None) -> bool:
    if sighting is None or sighting.trouble:
        return False
    return not all(sighting.entries.get(asset.entry) for asset in assets_for(node, config))


def _damage(asset: Asset, found: Hashes, sightings: Mapping[str, Sighting], first: Mapping[str, Hashes]) -> str:
    if not asset.is_archive:
        return "" if found == {".": asset.sha256} else f"is corrupt: it hashes to {found.get('.', 'nothing')}"
    if asset.entry in first:
        changed = _differing(found, first[asset.entry])
        return f"has changed since it was first seen, in {changed}" if changed else ""
    if "runsc" not in found:
        return "has no runsc"
    for other, sighting in sightings.items():
        if (theirs := sighting.entries.get(asset.entry)) and theirs != found:
            return f"differs from node {other}'s, in {_differing(found, theirs)}"
    return ""


def _differing(one: Hashes, other: Hashes) -> str:
    return some(sorted(path for path in one.keys() | other.keys() if one.get(path) != other.get(path)))
