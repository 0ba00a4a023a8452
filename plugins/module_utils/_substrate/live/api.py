"""The installer's connection to Substrate's API. gRPC is imported only here, and only on first use."""

from __future__ import annotations

import base64
import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..._core.errors import Failure
from ..._kube.client.cluster import Cluster
from ..._upstream.schema import Schema
from ..stored.release import Release

if TYPE_CHECKING:
    from ..._upstream.substrate import Substrate


def require_grpc() -> None:
    """Call before the first write, so that a missing library stops nothing halfway."""
    from ..._upstream import substrate  # noqa: F401


def schema_of(release: Release) -> Schema:
    return Schema(base64.b64decode(release.descriptors))


class Api:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._open = contextlib.ExitStack()
        self._client: Substrate | None = None

    @contextlib.contextmanager
    def session(self, *releases: Release) -> Iterator[Substrate]:
        """The server may be of any of `releases`. After a failure the next session connects afresh."""
        try:
            if self._client is None:
                self._client = self._connect(releases)
            yield self._client
        except Failure:
            self.close()
            raise

    def close(self) -> None:
        self._client = None
        self._open.close()

    def _connect(self, releases: tuple[Release, ...]) -> Substrate:
        from ..._upstream.substrate import INSTALLER, connect_substrate

        *others, last = {release.descriptors: release for release in releases}.values()
        for release in others:
            client = self._open.enter_context(connect_substrate(self._cluster, schema_of(release), INSTALLER))
            if not client.proto_differences():
                return client
            self._open.close()
        return self._open.enter_context(connect_substrate(self._cluster, schema_of(last), INSTALLER))
