"""Runs a kubeconfig's credential plugin, such as `aws eks get-token`."""

from __future__ import annotations

import base64
import json
import os
import subprocess
from datetime import datetime
from pathlib import Path
from typing import Any

from ..._core.errors import Failure
from .access import Access, Credential, bearer

_SECONDS = 120


def run_plugin(plugin: dict[str, Any], access: Access, cluster: dict[str, Any], folder: Path) -> Credential:
    command = str(plugin.get("command") or "")
    spec: dict[str, Any] = {"interactive": False}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(access, cluster)
    request = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
    extra = {entry["name"]: str(entry["value"]) for entry in plugin.get("env") or []}
    try:
        done = subprocess.run(
            [folder / command if os.sep in command else command, *map(str, plugin.get("args") or [])],
            env={**os.environ, **extra, "KUBERNETES_EXEC_INFO": json.dumps(request)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=False,
        )
    except OSError as error:
        hint = plugin.get("installHint") or ""
        raise Failure(f"Cannot run the kubeconfig's credential plugin {command}: {error.strerror}. {hint}") from None
    except subprocess.TimeoutExpired:
        raise Failure(f"The kubeconfig's credential plugin {command} gave no answer in {_SECONDS} s.") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-1000:]
        raise Failure(f"The kubeconfig's credential plugin {command} exited with {done.returncode}: {said}")
    return _credential(done.stdout, command)


def _cluster_info(access: Access, cluster: dict[str, Any]) -> dict[str, Any]:
    extensions = {entry.get("name"): entry.get("extension") for entry in cluster.get("extensions") or []}
    info = {
        "server": access.server,
        "certificate-authority-data": base64.b64encode(access.ca).decode(),
        "tls-server-name": access.server_name,
        "insecure-skip-tls-verify": not access.verify,
        "proxy-url": access.proxy,
        "config": extensions.get("client.authentication.k8s.io/exec"),
    }
    return {key: value for key, value in info.items() if value}


def _credential(output: bytes, command: str) -> Credential:
    try:
        status = json.loads(output)["status"]
        expiry = status.get("expirationTimestamp")
        credential = Credential(
            bearer(status.get("token") or ""),
            (status.get("clientCertificateData") or "").encode(),
            (status.get("clientKeyData") or "").encode(),
            datetime.fromisoformat(expiry).timestamp() if expiry else None,
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        credential = Credential()
    if not (credential.authorization or credential.certificate):
        raise Failure(f"The kubeconfig's credential plugin {command} printed no ExecCredential with a token or key.")
    return credential
