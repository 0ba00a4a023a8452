"""Points atelet and the API server at the snapshot store."""

from __future__ import annotations

from ..._kube.objects import Object, Ref, encode_data, skeleton
from ..inputs.settings import Snapshots
from ..live.workloads import containers, pod_spec
from ..names import NAMESPACE
from .manifests import Item, program_of

_SECRET = Ref("v1", "Secret", "ate-snapshot-storage", NAMESPACE)
_GCP_PULL_FLAG = "--gcp-auth-for-image-pulls"
_GCS_FOLDER = "/run/snapshot-storage"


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
