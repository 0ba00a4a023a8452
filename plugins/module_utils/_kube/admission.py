"""Asks the server by dry run whether it would still refuse what a workload's controller could not create."""

from __future__ import annotations

from .._core.errors import Failure
from .client.cluster import Cluster
from .client.http import ApiError
from .client.mutations import DryRuns
from .objects import Object, dig

_NO_RIGHT = "cannot create resource"


def dry_run_refusal(cluster: Cluster, workload: Object, kind: str) -> str | None:
    """The server's reason for refusing the workload's next object of this kind, "" if it would not, None if unknown."""
    try:
        for body in _next_objects(workload, kind):
            DryRuns(cluster).create(body, quiet=True)
    except ApiError as error:
        return None if _NO_RIGHT in error.detail else error.detail
    except Failure:
        return None
    return ""


def _next_objects(workload: Object, kind: str) -> list[Object]:
    spec, metadata = workload["spec"], workload["metadata"]
    template, claims = spec["template"], spec.get("volumeClaimTemplates", [])

    def made_from(source: Object, api_version: str, its_spec: Object) -> Object:
        marks = {key: dig(source, "metadata", key) for key in ("labels", "annotations")}
        where = {"name": f"{metadata['name']}-dry-run", "namespace": metadata["namespace"]}
        return {"apiVersion": api_version, "kind": kind, "metadata": {**marks, **where}, "spec": its_spec}

    if kind == "PersistentVolumeClaim":
        return [made_from(claim, "v1", claim["spec"]) for claim in claims]
    if kind == "ReplicaSet":
        return [made_from(template, "apps/v1", {key: spec[key] for key in ("replicas", "selector", "template")})]
    volumes = {volume["name"]: volume for volume in template["spec"].get("volumes", [])}
    for name in (claim["metadata"]["name"] for claim in claims):
        volumes[name] = {"name": name, "persistentVolumeClaim": {"claimName": name}}
    return [made_from(template, "v1", {**template["spec"], "volumes": list(volumes.values())})]
