"""Where an API server is, and how to prove to it who we are."""

from __future__ import annotations

import contextlib
import os
import ssl
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..._core.errors import Failure


@dataclass(frozen=True)
class Credential:
    authorization: str = field(default="", repr=False)
    certificate: bytes = field(default=b"", repr=False)
    key: bytes = field(default=b"", repr=False)
    expires: float | None = None


@dataclass
class Access:
    server: str
    # Asked again when the credential expires or is refused.
    credential: Callable[[], Credential] = Credential
    ca: bytes = b""
    verify: bool = True
    server_name: str = ""
    proxy: str = field(default="", repr=False)
    proxy_headers: dict[str, str] = field(default_factory=dict, repr=False)
    # The kubeconfig's context, if it came from one.
    context: str = ""
    impersonation: list[tuple[str, str]] = field(default_factory=list)


def read_file(path: str | Path, what: str) -> bytes:
    try:
        return Path(path).expanduser().read_bytes()
    except OSError as error:
        raise Failure(f"Cannot read {what} {path}: {error.strerror}.") from None


def bearer(token: str) -> str:
    token = token.strip().removeprefix("Bearer ")
    if not token.isascii() or not token.isprintable():
        raise Failure("The token for the API server has a line break or another character that no token has.")
    return f"Bearer {token}" if token else ""


def tls_context(access: Access, credential: Credential) -> ssl.SSLContext:
    # Not the default context: from Python 3.13 that refuses the chains of older clusters, which kubectl accepts.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        if not access.verify:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        elif access.ca:
            context.load_verify_locations(cadata=access.ca.decode("ascii", errors="ignore"))
        else:
            context.load_default_certs()
        if credential.certificate:
            with _as_path(credential.certificate) as chain, _as_path(credential.key or credential.certificate) as key:
                context.load_cert_chain(chain, key, password="")
    except (OSError, ValueError) as error:
        raise Failure(f"The CA, client certificate or key for {access.server} is not usable PEM: {error}") from None
    return context


@contextlib.contextmanager
def _as_path(content: bytes) -> Iterator[str]:
    """`ssl` loads keys only from paths. A pipe gives it one, and the key never reaches a disk."""
    reader, writer = os.pipe()
    try:
        os.set_blocking(writer, False)
        try:
            os.write(writer, content)
        finally:
            os.close(writer)
        yield f"/dev/fd/{reader}"
    finally:
        os.close(reader)
