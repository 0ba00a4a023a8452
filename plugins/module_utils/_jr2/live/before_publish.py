"""What the serving Assembly worked with, from a run's first write until a new Assembly is current.

It is kept in a Secret, so that it outlives a killed run and passes through no result. It holds no value that was
replaced. `docs/dev/stored-formats.md` gives the format.
"""

from __future__ import annotations

import gzip
import json
import zlib
from dataclasses import dataclass, field

from ..._kube.objects import Object, Ref, encode_data
from .observation import BEFORE_PUBLISH, Observation

_KEY = "before.json.gz"


@dataclass
class BeforePublish:
    # The hash of the Assembly that was current, or "" if the Orchestrator could not be asked.
    serving: str = ""
    # By `Kind/name`: a workload's `template`, or the `keys` and `data` of another object. None if there was no object.
    objects: dict[str, Object | None] = field(default_factory=dict)
    # Whether a key or a secret has a new value, which stays.
    new_values: bool = False
    # The hash of the Assembly that the changes were made for.
    upcoming: str = ""

    @classmethod
    def read(cls, seen: Observation, current: str) -> BeforePublish:
        """Empty if there is none, or if it was made for `current` or under another Assembly. `current` may be ""."""
        try:
            stored = json.loads(gzip.decompress(seen.secret(BEFORE_PUBLISH)[_KEY]))
            found = cls(stored["serving"], dict(stored["objects"]), stored["newValues"], stored["upcoming"])
        except (KeyError, TypeError, ValueError, OSError, EOFError, zlib.error):
            return cls(current)
        holds = found.serving in ("", current) and found.upcoming != current
        return found if holds or not current else cls(current)

    def as_data(self) -> dict[str, str]:
        stored = {
            "serving": self.serving,
            "objects": self.objects,
            "newValues": self.new_values,
            "upcoming": self.upcoming,
        }
        return encode_data({_KEY: gzip.compress(json.dumps(stored).encode(), mtime=0)})


def key_of(ref: Ref) -> str:
    return f"{ref.kind}/{ref.name}"
