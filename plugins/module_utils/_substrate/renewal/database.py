"""Has the bundled PostgreSQL read its clients' roots again, since a restart would stop the API meanwhile."""

from __future__ import annotations

from collections.abc import Collection

from cryptography import x509

from ..._kube.client.cluster import Cluster
from ..._kube.client.pod_exec import run_in_pod
from ..._kube.objects import Object, Ref
from ..live.keys import fingerprint
from ..render.database import DATABASE_NAME, postgres_container


def mounted_roots(cluster: Cluster, pod: Object) -> Collection[str]:
    """The fingerprints of those that a reload would make it trust. Empty if it cannot be asked."""
    pem = _ask(cluster, pod, "SELECT pg_read_file(current_setting('ssl_ca_file'))")
    try:
        return set(map(fingerprint, x509.load_pem_x509_certificates(pem.encode())))
    except ValueError:
        return ()


def reload(cluster: Cluster, pod: Object) -> bool:
    return _ask(cluster, pod, "SELECT pg_reload_conf()").strip() == "t"


def _ask(cluster: Cluster, pod: Object, query: str) -> str:
    command = ["psql", "-U", "postgres", "-d", DATABASE_NAME, "-AtXc", query]
    return run_in_pod(cluster, Ref.of(pod), postgres_container(pod)["name"], command) or ""
