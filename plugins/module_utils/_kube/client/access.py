"""Where an API server is, and how to prove to it who we are."""

from __future__ import annotations

import base64
import contextlib
import os
import re
import ssl
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from ..._core.errors import Failure
from ..._core.specs import expanded

_USUAL_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


@dataclass(frozen=True)
class Credential:
    authorization: str = field(default="", repr=False)
    certificate: bytes = field(default=b"", repr=False)
    key: bytes = field(default=b"", repr=False)
    expires: float | None = None


@dataclass(frozen=True)
class Address:
    # With no login, so it can be shown.
    url: str
    scheme: str
    host: str
    port: int
    path: str

    @property
    def usual_port(self) -> int:
        return _USUAL_PORTS[self.scheme]

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Proxy:
    address: Address
    login: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)

    @property
    def is_socks(self) -> bool:
        return self.address.scheme.startswith("socks")


@dataclass(frozen=True)
class Impersonation:
    user: str = ""
    groups: tuple[str, ...] = ()
    uid: str = ""
    extra: tuple[tuple[str, str], ...] = ()

    def headers(self) -> list[tuple[str, str]]:
        pairs = [("User", self.user), ("Uid", self.uid), *(("Group", group) for group in self.groups)]
        pairs = [pair for pair in pairs if pair[1]]
        pairs += [(f"Extra-{quote(key, safe='')}", value) for key, value in self.extra]
        if pairs and not self.user:
            raise Failure(
                "Groups, a UID or extra fields to act as are given, but no user. "
                "Set impersonate_user, or `as` in the kubeconfig."
            )
        if any(re.search(r"[\x00-\x1f\x7f]", value) for _, value in pairs):
            raise Failure("The user or a group to act as has a line break or another control character.")
        return [(f"Impersonate-{name}", value) for name, value in pairs]


@dataclass
class Access:
    address: Address
    # Asked again when the credential expires or is refused.
    credential: Callable[[], Credential] = Credential
    ca: bytes = b""
    verify: bool = True
    server_name: str = ""
    proxy: Proxy | None = None
    # The kubeconfig's context, if it came from one.
    context: str = ""
    impersonation: Impersonation = field(default_factory=Impersonation)
    # The `user:password` that the server's URL had.
    login: str = field(default="", repr=False)
    # The kubeconfig's `proxy-url`, which `proxy` may override.
    proxy_url: str = field(default="", repr=False)

    @classmethod
    def to(cls, url: str) -> Access:
        address, login = parse_url(url, "https", ("https", "http"), "the API server")
        return cls(address, login=login)

    @property
    def server(self) -> str:
        return self.address.url


def parse_url(url: str, usual_scheme: str, schemes: tuple[str, ...], whose: str) -> tuple[Address, str]:
    """The address, and apart from it any `user:password`. No message quotes the URL."""
    url = url.strip()
    try:
        parts = urlsplit(url if "://" in url else f"{usual_scheme}://{url}")
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        host = ""
    # An unescaped / in a password would make a host of the user, and a path of the rest.
    if not host or re.search(r"[\s\x00-\x1f\x7f]", url) or "@" in parts.path + parts.query + parts.fragment:
        raise Failure(
            f"The URL of {whose} is not of the form {usual_scheme}://host:port. "
            "If it has a login, write that login's special characters as %2F and so on."
        )
    if parts.scheme not in schemes:
        raise Failure(f"The URL of {whose} must start with {' or '.join(f'{each}://' for each in schemes)}.")
    path = parts.path.rstrip("/")
    shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
    login = unquote(f"{parts.username}:{parts.password or ''}") if parts.username or parts.password else ""
    return Address(shown, parts.scheme, host, port or _USUAL_PORTS[parts.scheme], path), login


def read_file(path: str | Path, what: str) -> bytes:
    try:
        return expanded(path).read_bytes()
    except OSError as error:
        raise Failure(f"Cannot read {what} {path}: {error.strerror}.") from None


def bearer(token: str) -> str:
    token = token.strip().removeprefix("Bearer ")
    if not token.isascii() or not token.isprintable():
        raise Failure("The token for the API server has a line break or another character that no token has.")
    return f"Bearer {token}" if token else ""


def basic(user_and_password: str) -> str:
    return f"Basic {base64.b64encode(user_and_password.encode()).decode()}" if user_and_password else ""


def tls_context(access: Access, credential: Credential) -> ssl.SSLContext:
    # Not the default context: from Python 3.13 that refuses the chains of older clusters, which kubectl accepts.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.set_alpn_protocols(["http/1.1"])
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
