"""Has the bundled PostgreSQL read its clients' roots again, since a restart would stop the API meanwhile."""

from __future__ import annotations

from ..._kube.client.cluster import Cluster
from ..._kube.client.pod_exec import run_in_pod
from ..._kube.objects import Object, Ref
from ..render.database import DATABASE_NAME, postgres_container

# The server computes them, since a root's own text would come back masked as part of a Secret.
_FINGERPRINTS = (
    "SELECT encode(sha256(decode(found[1], 'base64')), 'hex') FROM regexp_matches("
    "pg_read_file(current_setting('ssl_ca_file')), '-----BEGIN CERTIFICATE-----([^-]+)', 'g') AS found"
)


def mounted_roots(cluster: Cluster, pod: Object) -> list[str]:
    """The fingerprints of those that a reload would make it trust. Empty if it cannot be asked."""
    return _ask(cluster, pod, _FINGERPRINTS).split()


def reload(cluster: Cluster, pod: Object) -> bool:
    return _ask(cluster, pod, "SELECT pg_reload_conf()").strip() == "t"


def _ask(cluster: Cluster, pod: Object, query: str) -> str:
    command = ["psql", "-U", "postgres", "-d", DATABASE_NAME, "-AtXc", query]
    return run_in_pod(cluster, Ref.of(pod), postgres_container(pod)["name"], command) or ""
