"""Points atelet and the API server at the snapshot store."""

from __future__ import annotations

from collections.abc import Mapping

from ..._kube.objects import Object, Ref, annotations_of, dig, encode_data, skeleton
from ..inputs.settings import Snapshots
from ..live.workloads import containers, pod_spec
from ..names import NAMESPACE
from .manifests import Item, program_of

_SECRET = Ref("v1", "Secret", "ate-snapshot-storage", NAMESPACE)
_GCP_PULL_FLAG = "--gcp-auth-for-image-pulls"
_GCS_FOLDER = "/run/snapshot-storage"
# Any of these can give AWS's SDK a region.
_REGION_SOURCES = ("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_PROFILE")
# EKS gives a pod with this on its account the cluster's region.
_EKS_ROLE = "eks.amazonaws.com/role-arn"


def configure_storage(items: list[Item], snapshots: Snapshots, *, on_gke: bool) -> list[Item]:
    """Edits the workloads in place, and returns the objects that they now need."""
    secret = _SECRET.name if snapshots.credentials else snapshots.secret_name
    accounts = set()
    for item in items:
        for container in containers(item.body):
            if program_of(container) in ("ateapi", "atelet"):
                _configure(container, pod_spec(item.body), snapshots, secret)
                accounts.add(Ref("v1", "ServiceAccount", pod_spec(item.body).get("serviceAccountName", ""), NAMESPACE))
            if not on_gke and "args" in container:
                container["args"] = [
                    f"{_GCP_PULL_FLAG}=false" if word.partition("=")[0] == _GCP_PULL_FLAG else word
                    for word in container["args"]
                ]
    for item in items:
        if item.ref in accounts and snapshots.account_annotations:
            item.body["metadata"].setdefault("annotations", {}).update(snapshots.account_annotations)
    body = {**skeleton(_SECRET), "type": "Opaque", "data": encode_data(snapshots.credentials)}
    return [Item("settings", body)] if snapshots.credentials else []


def check_storage(items: list[Item], problems: list[str], warnings: list[str], *, on_gke: bool) -> None:
    """No readiness check touches the store, so its first use would be an actor's snapshot."""
    objects = {item.ref: item.body for item in items}
    programs = [(ref, each, program_of(each)) for ref, body in objects.items() for each in containers(body)]
    for ref, container, program in programs:
        if program not in ("ateapi", "atelet") or (variables := _environment(container, objects)) is None:
            continue
        account = Ref("v1", "ServiceAccount", pod_spec(objects[ref]).get("serviceAccountName", ""), NAMESPACE)
        if variables.get("ATE_STORAGE_BACKEND") != "s3":
            if program == "atelet" and not on_gke and not variables.get("GOOGLE_APPLICATION_CREDENTIALS"):
                warnings.append(
                    "Snapshots go to GCS with no credentials, and this cluster is not GKE. Unless something else "
                    "gives atelet a Google identity, it will not start. Set substrate_snapshots."
                )
        elif _has_region(container, variables, objects.get(account)):
            continue
        elif program == "atelet":
            problems.append(
                "substrate_snapshots.region: is required for s3. Set region to the bucket's, "
                "or try us-east-1 for a store that has no regions"
            )
        else:  # Not every build of it uses the store.
            warnings.append(f"{ref} has no region for S3. Set substrate_snapshots.region.")


def _has_region(container: Object, variables: Object, account: Object | None) -> bool:
    has_files = any("/.aws" in str(dig(mount, "mountPath")) for mount in _entries(container, "volumeMounts"))
    return any(map(variables.get, _REGION_SOURCES)) or has_files or _EKS_ROLE in annotations_of(account)


def _environment(container: Object, objects: Mapping[Ref, Object]) -> Object | None:
    """None if some of it comes from an object of the user's own, which can hold anything."""
    variables: Object = {}
    for source in _entries(container, "envFrom"):
        kind, key = ("Secret", "secretRef") if "secretRef" in source else ("ConfigMap", "configMapRef")
        if not (body := objects.get(Ref("v1", kind, str(dig(source, key, "name")), NAMESPACE))):
            return None
        variables |= {f"{source.get('prefix', '')}{name}": value for name, value in (body.get("data") or {}).items()}
    return variables | {
        str(each["name"]): each.get("value") or each.get("valueFrom") for each in _entries(container, "env")
    }


def _entries(container: Object, field: str) -> list[Object]:
    """A patch can have put anything there, which is for the server to refuse."""
    entries = container.get(field)
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []


def _configure(container: Object, pod: Object, snapshots: Snapshots, secret: str) -> None:
    values = {"ATE_STORAGE_BACKEND": snapshots.backend, **snapshots.environment}
    variables: dict[str, Object] = {name: {"value": value} for name, value in values.items()}
    if secret and snapshots.backend == "s3":
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            variables[name] = {"valueFrom": {"secretKeyRef": {"name": secret, "key": name}}}
    elif secret:
        file = "credentials.json"
        variables["GOOGLE_APPLICATION_CREDENTIALS"] = {"value": f"{_GCS_FOLDER}/{file}"}
        volume = {"name": "snapshot-storage", "secret": {"secretName": secret, "items": [{"key": file, "path": file}]}}
        pod.setdefault("volumes", []).append(volume)
        mount = {"name": volume["name"], "mountPath": _GCS_FOLDER, "readOnly": True}
        container.setdefault("volumeMounts", []).append(mount)
    # In place, because `env` outranks `envFrom` and later entries can refer to earlier ones.
    existing = {variable["name"]: variable for variable in container.get("env") or []}
    container["env"] = list((existing | {name: {"name": name, **rest} for name, rest in variables.items()}).values())
