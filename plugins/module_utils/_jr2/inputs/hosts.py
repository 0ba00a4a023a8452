"""The hosts that a secret is bound to, in jr2's normal form."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from ..upstream.release import short_hash

_DNS_NAME = re.compile(r"(?=.{1,253}$)([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")
_PORTS = {"http": 80, "https": 443}


class BadHost(ValueError):
    """Its message never quotes the entry, since a URL can hold a token."""


@dataclass(frozen=True)
class Host:
    name: str
    port: int = 443

    @property
    def authority(self) -> str:
        return f"[{self.name}]:{self.port}" if ":" in self.name else f"{self.name}:{self.port}"

    @property
    def stem(self) -> str:
        return short_hash(f"{self.name}:{self.port}", 16)

    @property
    def is_address(self) -> bool:
        return _address(self.name) is not None


def parse_host(entry: str) -> Host:
    """An entry of `hosts`."""
    if "://" in entry:
        scheme, host = parse_url(entry)
        if scheme != "https":
            raise BadHost("must be https, since a held secret is only ever sent over TLS")
        return host
    if address := _address(entry):
        return Host(address)
    if re.search(r"[/?#]", entry):
        raise BadHost("must have no path or query; limit a secret to paths with its paths key")
    return parse_url(f"https://{entry.lstrip()}")[1]


def parse_url(url: str, *, strict: bool = True) -> tuple[str, Host]:
    """Without `strict`, the host is only lowercased, as an Effect's is."""
    # urlsplit would drop them, and join what stands around them.
    if re.search(r"[\t\r\n]", url.strip()):
        raise BadHost("has a line break or a tab inside it")
    try:
        parts = urlsplit(url)
        name, port = parts.hostname or "", parts.port
    except ValueError:
        raise BadHost("has a malformed address, or a port outside 1-65535") from None
    if parts.scheme not in _PORTS or not name:
        raise BadHost("must be an http or https URL with a host")
    if re.search(r"\s", parts.netloc.strip()):
        raise BadHost("has a line break or a space inside its host")
    if "@" in parts.netloc:
        raise BadHost("must have no user or password")
    if "*" in name:
        raise BadHost("must name one host, with no wildcard")
    if port == 0 or (strict and parts.netloc.endswith(":")):
        raise BadHost("has a port outside 1-65535")
    bare = name.removesuffix(".") if strict else name
    if strict and not _address(bare) and not _DNS_NAME.fullmatch(bare):
        raise BadHost("is neither a DNS name nor an IP address")
    return parts.scheme, Host(_address(bare) or bare, port or _PORTS[parts.scheme])


def _address(text: str) -> str | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    if isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
        # Python 3.13 writes these with dots. The Orchestrator, like older Pythons, does not.
        return f"::ffff:{int(address) >> 16 & 0xFFFF:x}:{int(address) & 0xFFFF:x}"
    return None if "%" in text else str(address)
