"""Whether this release's Instance can take the place of the live one."""

from __future__ import annotations

from collections.abc import Iterator

from ..._kube.comparison import quantity
from ..._kube.objects import Object, dig, labels_of
from ..folder.archive import size_problem
from ..inputs.settings import Settings
from ..live.observation import Observation
from ..upstream import release


def misfits(settings: Settings, seen: Observation, assembly: Object | None) -> Iterator[str]:
    if newer := newer_version(seen):
        yield (
            f"The Instance runs jr2 {newer}, which is newer than {release.VERSION}, the version that this collection "
            f"converges. An older jr2 may not read its state. Use jr2 {newer}'s own `jr2 up`"
        )
    if assembly and (problem := size_problem(assembly.get("size", 0), _volume(settings, seen))):
        yield problem


def newer_version(seen: Observation) -> str:
    """Empty unless a workload of the Instance is ahead of this release."""
    labels = (labels_of(body) for ref, body in seen.present if ref.is_a(*release.WORKLOAD_KINDS))
    versions = (each.get(release.VERSION_LABEL, release.VERSION) for each in labels)
    newest = max([release.VERSION, *versions], key=release.version_order)
    return "" if newest == release.VERSION else newest


def _volume(settings: Settings, seen: Observation) -> str:
    """A provisioner can give more than was asked for."""
    claim = seen.named("PersistentVolumeClaim", release.STATE_CLAIM)
    asked = settings.storage_size or dig(claim, "spec", "resources", "requests", "storage") or release.DEFAULT_VOLUME
    sizes = (asked, dig(claim, "status", "capacity", "storage") or asked)
    return str(max(sizes, key=lambda size: quantity(size) or 0))
