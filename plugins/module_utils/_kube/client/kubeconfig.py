"""Reads kubeconfigs as kubectl does.

The `kubernetes` client's loader writes inline keys to temporary files, and goes on without a credential when a plugin
fails, so it is not used.
"""

from __future__ import annotations

import base64
import binascii
import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from ..._core.errors import Failure
from ..objects import dig
from .access import Access, Credential, bearer, read_file
from .exec_plugin import run_plugin

_TOKEN_FILE_SECONDS = 60


@dataclass
class _Section:
    """A cluster, user or context, and the folder that its paths start from."""

    values: dict[str, Any] = field(default_factory=dict)
    folder: Path = field(default_factory=Path)

    def content(self, key: str) -> bytes:
        if inline := self.values.get(f"{key}-data"):
            try:
                return base64.b64decode(inline)
            except (binascii.Error, TypeError, ValueError):
                raise Failure(f"The kubeconfig's {key}-data is not base64.") from None
        return read_file(self.folder / self.values[key], f"the kubeconfig's {key}") if self.values.get(key) else b""


def load_kubeconfig(source: str | dict[str, Any], context_name: str) -> Access:
    documents = _documents(source)
    context_name = context_name or next(
        filter(None, (document.get("current-context") for document, _ in documents)), ""
    )
    if not context_name:
        raise Failure("The kubeconfig has no current context. Name one in agentinfra_context, or the context option.")
    context = _find(documents, "context", context_name).values
    cluster = _find(documents, "cluster", context.get("cluster", ""))
    user = _find(documents, "user", context["user"]) if context.get("user") else _Section()
    access = Access(
        server=str(cluster.values.get("server") or ""),
        ca=cluster.content("certificate-authority"),
        verify=cluster.values.get("insecure-skip-tls-verify") is not True,
        server_name=cluster.values.get("tls-server-name") or "",
        proxy=cluster.values.get("proxy-url") or "",
        context=context_name,
        impersonation=impersonation(user.values.get("as"), user.values.get("as-groups")),
    )
    access.credential = lambda: _credential(user, cluster, access)
    return access


def impersonation(user: str | None, groups: list[str] | None) -> list[tuple[str, str]]:
    headers = [("Impersonate-User", user)] if user else []
    return headers + [("Impersonate-Group", group) for group in groups or []]


def token_from_file(path: Path) -> Credential:
    """Such tokens are replaced on disk while we run."""
    return Credential(bearer(read_file(path, "the token").decode()), expires=time.time() + _TOKEN_FILE_SECONDS)


def basic(user_and_password: str) -> str:
    return f"Basic {base64.b64encode(user_and_password.encode()).decode()}"


def _documents(source: str | dict[str, Any]) -> list[tuple[dict[str, Any], Path]]:
    if isinstance(source, dict):
        return [(source, Path.cwd())]
    if "\n" in source or source.lstrip().startswith("{"):
        return [(_parse(source.encode(), "given as text"), Path.cwd())]
    paths = [Path(part).expanduser().absolute() for part in source.split(os.pathsep) if part]
    present = [path for path in paths if path.exists()] or paths
    return [(_parse(read_file(path, "the kubeconfig"), str(path)), path.parent) for path in present]


def _parse(content: bytes, name: str) -> dict[str, Any]:
    try:
        document = yaml.load(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}
    except yaml.YAMLError:  # Its message quotes the file.
        document = None
    if not isinstance(document, dict):
        raise Failure(f"The kubeconfig {name} is not a YAML map.")
    return document


def _find(documents: list[tuple[dict[str, Any], Path]], kind: str, name: str) -> _Section:
    known = []
    for document, folder in documents:
        for entry in document.get(f"{kind}s") or []:
            if dig(entry, "name") == name:
                return _Section(entry.get(kind) or {}, folder)
            known.append(str(dig(entry, "name")))
    raise Failure(f"The kubeconfig has no {kind} named {name!r}. It has: {', '.join(known) or 'none'}.")


def _credential(user: _Section, cluster: _Section, access: Access) -> Credential:
    values = user.values
    if values.get("tokenFile"):
        return token_from_file(user.folder / values["tokenFile"])
    token = values.get("token") or dig(values, "auth-provider", "config", "id-token")
    authorization = bearer(str(token or ""))
    if not authorization and values.get("username"):
        authorization = basic(f"{values['username']}:{values.get('password', '')}")
    certificate = user.content("client-certificate")
    if not (authorization or certificate):
        if values.get("exec"):
            return run_plugin(values["exec"], access, cluster.values, user.folder)
        if values.get("auth-provider"):
            raise Failure("The kubeconfig's user has an auth-provider with no id-token. Use its exec plugin instead.")
    return Credential(authorization, certificate, user.content("client-key"))
