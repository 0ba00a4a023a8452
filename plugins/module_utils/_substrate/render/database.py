"""The bundled PostgreSQL's size, and the API server's connection to it or to an external one."""

from __future__ import annotations

from ..._kube.objects import Object, Ref, dig, encode_data, skeleton
from ..inputs.settings import Database
from ..live.workloads import containers, repository
from ..names import NAMESPACE
from .manifests import Item

DATABASE_NAME = "atepg"
CONNECTION = Ref("v1", "Secret", "ate-api-server-secret-envvars", NAMESPACE)
_IDENTITY = "/run/podidentity.podcert.ate.dev/credential-bundle.pem"
# It has no password: the API server's pod certificate is what PostgreSQL checks.
BUNDLED_URL = (
    f"postgresql://postgres@postgres.{NAMESPACE}.svc:5432/{DATABASE_NAME}?sslmode=verify-full"
    f"&sslrootcert=/run/servicedns.podcert.ate.dev/trust-bundle.pem&sslcert={_IDENTITY}&sslkey={_IDENTITY}"
)


def postgres_container(workload: Object) -> Object:
    listens = (c for c in containers(workload) if any(p.get("containerPort") == 5432 for p in c.get("ports") or []))
    named = (c for c in containers(workload) if "postgres" in repository(c.get("image", "")))
    return next(listens, None) or next(named, None) or containers(workload)[0]


def size_bundled(workload: Object, database: Database) -> None:
    if database.resources:
        postgres_container(workload)["resources"] = database.resources
    for claim in dig(workload, "spec", "volumeClaimTemplates") or []:
        if database.size:
            claim["spec"]["resources"] = {"requests": {"storage": database.size}}
        if database.storage_class:
            claim["spec"]["storageClassName"] = database.storage_class


def connection_objects(database: Database) -> list[Item]:
    variables = {
        "ATE_API_POSTGRES_CONNECTION_STRING": database.url or BUNDLED_URL,
        "ATE_API_POSTGRES_SCHEMA": database.schema,
    }
    bodies = [
        {**skeleton(CONNECTION), "type": "Opaque", "data": encode_data(variables)},
        skeleton(Ref("v1", "ConfigMap", "ate-api-server-envvars", NAMESPACE)),
    ]
    if database.server_ca:
        authority = skeleton(Ref("v1", "Secret", "postgres-server-ca", NAMESPACE))
        bodies.append({**authority, "type": "Opaque", "data": encode_data({"server-ca.pem": database.server_ca})})
    return [Item("settings", body) for body in bodies]


def network_policy(database: Object, api: Object) -> Item:
    """PostgreSQL trusts any pod certificate, and workers have one. Only the API server should reach it."""
    ref = Ref("networking.k8s.io/v1", "NetworkPolicy", f"{database['metadata']['name']}-from-api-server", NAMESPACE)
    rule = {"from": [{"podSelector": api["spec"]["selector"]}]}
    spec = {"podSelector": database["spec"]["selector"], "policyTypes": ["Ingress"], "ingress": [rule]}
    return Item("database", {**skeleton(ref), "spec": spec})
