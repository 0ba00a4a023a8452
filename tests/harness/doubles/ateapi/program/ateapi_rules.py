"""The defaults and checks of CreateActorTemplate."""

import re

from rpc_server import Refusal

_FULL, _DATA = "SNAPSHOT_CONTENT_SCOPE_FULL", "SNAPSHOT_CONTENT_SCOPE_DATA"
_SOURCES = {"durable_dir", "external_volume_template", "system_info", "image"}


def require(condition, message):
    if not condition:
        raise Refusal("INVALID_ARGUMENT", message)


def require_label(text, path):
    require(re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", text or ""), f"{path}: must be a DNS label")


def snapshot_config(template):
    return template.get("snapshot_config") or template.get("snapshots_config") or {}


def admit_template(template, probe_path=""):
    """Fill in the defaults, and then check."""
    snapshots = snapshot_config(template)
    require(
        re.fullmatch(r"\w+://[^/?#@]+(/[^?#]*)?", snapshots.get("storage_location", "")), "storage_location: bad URI"
    )
    snapshots.setdefault("on_pause", _FULL)
    snapshots.setdefault("on_commit", _FULL)
    snapshots.setdefault("on_resume", {}).setdefault("from_data", "RESUME_SOURCE_COLD_BOOT")
    require((snapshots["on_pause"], snapshots["on_commit"]) != (_DATA, _FULL), "on_commit: must be DATA like on_pause")
    for key in ("atespace", "name"):
        require_label(template.get("metadata", {}).get(key), f"metadata.{key}")
    require(len(template.get("sandbox_config", {})) == 2, "sandbox_config: needs sandbox_class and config_name")
    volumes = _names(template.get("volumes", []), "volumes", 32)
    for volume in template.get("volumes", []):
        require(len(_SOURCES & set(volume)) == 1, "volumes: needs exactly one source")
    require(_names(template.get("containers", []), "containers", 10), "containers: Required value")
    for index, container in enumerate(template["containers"]):
        _admit_container(container, f"containers[{index}]", volumes, probe_path)


def _admit_container(container, path, volumes, probe_path):
    require_label(container["name"], f"{path}.name")
    require(re.search(r"@sha256:[0-9a-f]{64}$", container.get("image", "")), f"{path}.image: must carry a digest")
    _names(container.get("env", []), f"{path}.env", 32)
    for variable in container.get("env", []):
        # It quotes the whole entry, as a careless server would.
        require("=" not in variable["name"] and len(variable.get("value", "")) <= 32768, f"{path}.env: bad {variable}")
    for mount in container.get("volume_mounts", []):
        require(mount.get("name") in volumes, f"{path}.volume_mounts: no such volume")
        require(re.fullmatch(r"(/[^/:]+)+", mount.get("mount_path", "")), f"{path}.volume_mounts: bad mount_path")
    probe = container.get("wakeup_probe", container.get("readyz"))
    if probe is not None:
        require(0 < probe.get("http_get", {}).get("port", 0) < 65536, f"{path}: the probe needs a port")
        probe["http_get"].setdefault("path", probe_path or ("/readyz" if "readyz" in container else "/"))
        require(0 < probe.setdefault("timeout_seconds", 30) <= 3600, f"{path}: bad timeout_seconds")


def _names(items, path, most):
    names = {item.get("name") for item in items}
    require(len(names) == len(items) <= most and None not in names, f"{path}: needs unique names, {most} at most")
    return names
