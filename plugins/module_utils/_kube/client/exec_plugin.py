"""Runs a kubeconfig's credential plugin, such as `aws eks get-token`."""

from __future__ import annotations

import base64
import json
import os
import re
import selectors
import subprocess
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import IO, Any, cast

from ..._core.errors import Failure
from ..._core.redaction import Redactor
from .access import Access, Credential, bearer

_SECONDS = 120
# A plugin that has said something may be waiting for a person to log in.
_LOGIN_SECONDS = 600
_LOOK_SECONDS = 0.1
_SECRET_NAME = re.compile("secret|token|password|key", re.IGNORECASE)


def run_plugin(
    plugin: dict[str, Any], access: Access, cluster: dict[str, Any], folder: Path, show: Callable[[str], None]
) -> Credential:
    """What it writes to stderr, such as a device code, goes to `show` as it comes."""
    command = str(plugin.get("command") or "")
    spec: dict[str, Any] = {"interactive": False}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(access, cluster)
    request = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
    extra = {_text(entry.get("name")): _text(entry.get("value")) for entry in plugin.get("env") or []}
    try:
        process = subprocess.Popen(
            [folder / command if os.sep in command else command, *map(_text, plugin.get("args") or [])],
            env={**os.environ, **extra, "KUBERNETES_EXEC_INFO": json.dumps(request, default=str)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except (OSError, ValueError) as error:
        why, hint = getattr(error, "strerror", error), plugin.get("installHint") or ""
        raise Failure(f"Cannot run the kubeconfig's credential plugin {command}: {why}. {hint}") from None
    redactor, output, said = Redactor(), bytearray(), []
    for name in filter(_SECRET_NAME.search, extra):
        redactor.learn(extra[name])
    with process:
        try:
            for line in _follow(process, output):
                said.append(redactor.scrub(line))
                show(f"{Path(command).name}: {said[-1]}")
            status = process.poll()
        finally:
            process.kill()
    if status != 0:
        ending = "gave no answer in time" if status is None else f"exited with {status}"
        tail = "\n".join(said)[-1000:] or "it printed no reason"
        raise Failure(f"The kubeconfig's credential plugin {command} {ending}: {tail}")
    return _credential(bytes(output), command)


def _follow(process: subprocess.Popen[bytes], output: bytearray) -> Iterator[str]:
    """Fills `output` and yields the lines of stderr, until the plugin ends. Its children may keep both pipes open."""
    give_up, errors = time.monotonic() + _SECONDS, bytearray()
    extended = give_up + _LOGIN_SECONDS - _SECONDS
    with selectors.DefaultSelector() as selector:
        selector.register(cast("IO[bytes]", process.stdout), selectors.EVENT_READ, output)
        selector.register(cast("IO[bytes]", process.stderr), selectors.EVENT_READ, errors)
        ended = False
        while not ended and time.monotonic() < give_up:
            ended = process.poll() is not None
            pause = 0 if ended else _LOOK_SECONDS if selector.get_map() else 0.002
            ready = selector.select(pause)
            for key, _ in ready:
                # More than a pipe holds, so the look after the plugin's end gets all that it wrote.
                if data := os.read(key.fd, 1 << 20):
                    key.data.extend(data)
                else:
                    selector.unregister(key.fileobj)
            # A prompt has no line break, so it is shown once nothing more comes.
            whole = errors.rfind(b"\n") + 1 if ready and not ended else len(errors)
            if whole:
                give_up = extended
                yield from filter(str.strip, errors[:whole].decode(errors="replace").splitlines())
                del errors[:whole]


def _text(value: Any) -> str:
    return "" if value is None else str(value)


def _cluster_info(access: Access, cluster: dict[str, Any]) -> dict[str, Any]:
    extensions = {entry.get("name"): entry.get("extension") for entry in cluster.get("extensions") or []}
    info = {
        "server": access.server,
        "certificate-authority-data": base64.b64encode(access.ca).decode(),
        "tls-server-name": access.server_name,
        "insecure-skip-tls-verify": not access.verify,
        "proxy-url": cluster.get("proxy-url"),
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
