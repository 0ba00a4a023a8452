"""A move reads both versions' actors and workers, and must not find out halfway that it cannot."""

from __future__ import annotations

from ..._core.errors import Failure
from ..._upstream.schema import UnknownShape
from ..live.api import schema_of
from ..stored.release import Release


def refuse_unguarded(*releases: Release) -> None:
    from ..._upstream.substrate import require_guards_of_a_move

    for release in releases:
        try:
            require_guards_of_a_move(schema_of(release))
        except UnknownShape as shape:
            raise Failure(
                f"The API of version {release.version} lacks what an upgrade or a rollback needs to empty a node "
                f"without crashing its actors, so nothing was changed. {shape}\n"
                "Use a commit that has it. Or have the application suspend every actor, run teardown.yml, "
                "which keeps the data, and install the new version with site.yml."
            ) from None
