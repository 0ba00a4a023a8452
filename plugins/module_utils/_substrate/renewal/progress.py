"""How far a pool's renewal has got. It is an annotation of the pool's Secret, so one write changes both."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from ..._kube.objects import DOMAIN, Object, annotations_of
from ..live.keys import fingerprint, roots

VARIABLE = "substrate_key_rotation"
RENEWAL = f"{DOMAIN}/renewal"
# Upstream's leaves last 24 hours at most. The rest is for clocks, and for a program that reloads its pool late.
LEAF_LIFETIME = timedelta(hours=25)
# In order: the new root is in the pool; it is in the bundle; the pool signs with it; no program signs with the old
# one; the old one has left the pool.
STEPS = ("added", "published", "switched", "signing", "dropped")
BEFORE_SWITCH = STEPS[:2]


@dataclass(frozen=True)
class Renewal:
    step: str
    since: datetime
    # The roots' fingerprints.
    old: str
    new: str
    # As it was stored, with the fields of a later release.
    earlier: Object = field(default_factory=dict)

    @classmethod
    def of(cls, pool: Object | None) -> Renewal | None:
        """None also if the pool no longer fits it, as after a replacement or a change by hand."""
        try:
            data = json.loads(annotations_of(pool)[RENEWAL])
            found = cls(data["step"], datetime.fromtimestamp(data["since"], UTC), data["old"], data["new"], data)
        except (KeyError, TypeError, ValueError, OverflowError):
            return None
        present = list(map(fingerprint, roots(pool)))
        signing = found.new if found.has_switched else found.old
        return found if found.step in STEPS and found.new in present and present[0] == signing else None

    @property
    def has_switched(self) -> bool:
        return self.step not in BEFORE_SWITCH

    @property
    def mark(self) -> str:
        """A pod that has this annotation has read its files since this step began."""
        return f"{self.step}-{self.new[:8]}-{self.since:%Y%m%dT%H%M%S}"

    @property
    def leaves_end(self) -> datetime:
        return self.since + LEAF_LIFETIME

    def as_text(self) -> str:
        known = {"step": self.step, "since": int(self.since.timestamp()), "old": self.old, "new": self.new}
        return json.dumps({**self.earlier, **known}, sort_keys=True)


def root_in_mark(mark: str) -> str:
    """How the new root's fingerprint begins, or "" if this is no `Renewal.mark`."""
    return mark.partition("-")[2].partition("-")[0]
