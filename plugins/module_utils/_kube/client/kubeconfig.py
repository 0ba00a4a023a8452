"""Reads kubeconfigs as kubectl does.

The `kubernetes` client's loader writes inline keys to temporary files, and goes on without a credential when a plugin
fails, so it is not used.
"""

from __future__ import annotations

import base64
import binascii
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..._core.errors import Failure
from ..._core.libraries import may_be_missing
from ..._core.specs import DECRYPTED, VAULT_HEADER, expanded, is_a_path
from ..objects import dig
from .access import Access, Credential, Impersonation, basic, bearer, read_file
from .exec_plugin import run_plugin

with may_be_missing():
    import yaml

_TOKEN_FILE_SECONDS = 60
_PROOFS = ("token", "tokenFile", "username", "client-certificate", "client-certificate-data", "exec", "auth-provider")
_MAP: dict[str, Any] = {}
_USER = {
    "as": str,
    "as-uid": str,
    "as-groups": [str],
    "as-user-extra": {"*": [str]},
    "exec": {"args": [object], "env": [_MAP]},
    "auth-provider": {"config": _MAP},
}
# The lists and maps that are read, and the names that YAML must not have turned into others. `*` stands for every key.
_SHAPE = {
    "contexts": [{"context": _MAP}],
    "clusters": [{"cluster": {"extensions": [_MAP]}}],
    "users": [{"user": _USER}],
}


@dataclass
class _Section:
    """A cluster, user or context, and the folder that its paths start from."""

    values: dict[str, Any] = field(default_factory=dict)
    folder: Path = field(default_factory=Path)

    def text(self, key: str) -> str:
        return str(self.values.get(key) or "")

    def content(self, key: str) -> bytes:
        if inline := self.values.get(f"{key}-data"):
            try:
                return base64.b64decode(inline)
            except (binascii.Error, TypeError, ValueError):
                raise Failure(f"The kubeconfig's {key}-data is not base64.") from None
        return read_file(self.folder / self.text(key), f"the kubeconfig's {key}") if self.values.get(key) else b""


def load_kubeconfig(source: Any, context_name: str, host: str, show: Callable[[str], None]) -> Access:
    """`host` replaces the cluster's server. `show` gets what a credential plugin says."""
    documents = _documents(source)
    context_name = context_name or next(
        filter(None, (document.get("current-context") for document, _ in documents)), ""
    )
    if not context_name:
        raise Failure("The kubeconfig has no current context. Name one in agentinfra_context, or the context option.")
    context = _find(documents, "context", context_name).values
    cluster = _find(documents, "cluster", context.get("cluster", ""))
    user = _find(documents, "user", context["user"]) if context.get("user") else _Section()
    if not (url := host or cluster.text("server")):
        raise Failure(f"The kubeconfig's cluster {context.get('cluster')!r} has no server.")
    access = Access.to(url)
    access.ca = cluster.content("certificate-authority")
    access.verify = cluster.values.get("insecure-skip-tls-verify") is not True
    access.server_name, access.proxy_url = cluster.text("tls-server-name"), cluster.text("proxy-url")
    if access.server_name and not re.fullmatch(r"([\w*:-]{1,63}\.)*[\w:-]{1,63}\.?", access.server_name, re.ASCII):
        raise Failure("The kubeconfig's tls-server-name is not a host name.")
    access.context, access.impersonation = context_name, _impersonation(user)
    if any(map(user.values.get, _PROOFS)):
        access.credential = lambda: _credential(user, cluster, access, show)
    return access


def token_from_file(path: Path) -> Credential:
    """Such tokens are replaced on disk while we run."""
    token = read_file(path, "the token").decode("utf-8-sig", errors="replace")
    return Credential(bearer(token), expires=time.time() + _TOKEN_FILE_SECONDS)


def _impersonation(user: _Section) -> Impersonation:
    extra = user.values.get("as-user-extra") or {}
    return Impersonation(
        user.text("as"),
        tuple(user.values.get("as-groups") or ()),
        user.text("as-uid"),
        tuple((str(key), value) for key, values in extra.items() for value in values or ()),
    )


def _documents(source: Any) -> list[tuple[dict[str, Any], Path]]:
    decrypted = {}
    if isinstance(source, dict) and DECRYPTED in source:
        source, decrypted = source["paths"], source[DECRYPTED]
    if isinstance(source, dict):
        return [(_checked(source, "given as a map"), Path.cwd())]
    if not isinstance(source, str):
        raise Failure("The kubeconfig must be a path, several paths joined by colons, text or a map.")
    if not is_a_path(source):
        return [(_parse(source.encode(), "given as text"), Path.cwd())]

    def read(path: Path) -> bytes:
        return base64.b64decode(decrypted[str(path)]) if str(path) in decrypted else read_file(path, "the kubeconfig")

    paths = [expanded(part).absolute() for part in source.split(os.pathsep) if part]
    present = [path for path in paths if path.exists()] or paths
    return [(_parse(read(path), str(path)), path.parent) for path in present]


def _parse(content: bytes, name: str) -> dict[str, Any]:
    if VAULT_HEADER in content[:32]:
        raise Failure(
            f"The kubeconfig {name} is encrypted with Ansible Vault, and was not decrypted. Give the vault's password, "
            "and name the file in agentinfra_kubeconfig (a module's kubeconfig option) on a local connection."
        )
    try:
        # kubectl too reads no further than the first document.
        document = next(yaml.load_all(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader)), None) or {}
    except (yaml.YAMLError, ValueError):  # Its message quotes the file.
        document = None
    if not isinstance(document, dict):
        raise Failure(f"The kubeconfig {name} is not a YAML map. If it is base64, decode it first.")
    return _checked(document, name)


def _checked(document: dict[str, Any], name: str) -> dict[str, Any]:
    def check(value: Any, shape: Any, path: str) -> None:
        kind = type(shape) if isinstance(shape, list | dict) else shape
        if not isinstance(value, kind):
            wanted = "a list" if kind is list else "a map" if kind is dict else "text, in quotes"
            raise Failure(f"In the kubeconfig {name}, {path.lstrip('.')} must be {wanted}.")
        if isinstance(value, list):
            for index, item in enumerate(value):
                check(item, shape[0], f"{path}[{index}]")
        elif isinstance(value, dict):
            for key, item in value.items():
                if item not in (None, "") and (inner := shape.get(key, shape.get("*"))) is not None:
                    check(item, inner, f"{path}.{key}")

    check(document, _SHAPE, "")
    return document


def _find(documents: list[tuple[dict[str, Any], Path]], kind: str, name: str) -> _Section:
    known = []
    for document, folder in documents:
        for entry in document.get(f"{kind}s") or []:
            if dig(entry, "name") == name:
                return _Section(entry.get(kind) or {}, folder)
            known.append(str(dig(entry, "name")))
    raise Failure(f"The kubeconfig has no {kind} named {name!r}. It has: {', '.join(known) or 'none'}.")


def _credential(user: _Section, cluster: _Section, access: Access, show: Callable[[str], None]) -> Credential:
    values = user.values
    proof = _token(user)
    if not proof.authorization and values.get("username"):
        proof = Credential(basic(f"{values['username']}:{user.text('password')}"))
    certificate = user.content("client-certificate")
    if not (proof.authorization or certificate):
        if values.get("exec"):
            return run_plugin(values["exec"], access, cluster.values, user.folder, show)
        if values.get("auth-provider"):
            raise Failure("The kubeconfig's user has an auth-provider with no id-token. Use its exec plugin instead.")
    return Credential(proof.authorization, certificate, user.content("client-key"), proof.expires)


def _token(user: _Section) -> Credential:
    """The file wins, and a token beside it serves while the file is missing or empty."""
    inline = user.text("token") or str(dig(user.values, "auth-provider", "config", "id-token") or "")
    path = user.folder / user.text("tokenFile")
    has_file = user.text("tokenFile") and (not inline or os.access(path, os.R_OK))
    if has_file and (stored := token_from_file(path)).authorization:
        return stored
    return Credential(bearer(inline))
