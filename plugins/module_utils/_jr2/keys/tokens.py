"""The Instance's keys, and everything derived from the signing key."""

from __future__ import annotations

import base64
import hashlib
import hmac
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..inputs.settings import KeyRef
from ..upstream.release import HARNESS

KEY_NAMES = ("JR2_SIGNING_KEY", "JR2_INSTANCE_TOKEN", "JR2_PUBLISH_TOKEN")
_ROLL_DIGEST_LENGTH = 32
_USUAL_KEY_BYTES, _FEWEST_KEY_BYTES = 32, 16


def _unpadded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def _decoded(signing_key: bytes) -> bytes:
    """As lenient as Node: either alphabet, with or without padding."""
    try:
        return base64.urlsafe_b64decode(signing_key + b"==")
    except ValueError:
        return b""


def fault(stored: Mapping[str, bytes], name: str) -> str:
    """Whether it is missing or damaged, in that word. Empty if it is usable."""
    if not (value := stored.get(name)):
        return "missing"
    if name != "JR2_SIGNING_KEY":
        return "" if value.strip() else "damaged"
    size = len(_decoded(value))
    # Someone may have chosen a shorter key. If so, the token that is derived from it is there to show that.
    derived = Keys(b"", b"", value).sandbox_token(HARNESS).encode()
    is_cut = size < _USUAL_KEY_BYTES and stored.get("JR2_INSTANCE_HARNESS_TOKEN", derived) != derived
    return "damaged" if size < _FEWEST_KEY_BYTES or is_cut else ""


@dataclass(frozen=True, repr=False)
class Keys:
    instance_token: bytes
    publish_token: bytes
    signing_key: bytes

    @classmethod
    def kept_or_new(cls, stored: Mapping[str, bytes]) -> Keys:
        """Each is decided by itself. The gate for losses judges whether a new one may be used."""
        usable = {name: stored[name] for name in KEY_NAMES if not fault(stored, name)}
        return cls(
            usable.get("JR2_INSTANCE_TOKEN") or secrets.token_hex(24).encode(),
            usable.get("JR2_PUBLISH_TOKEN") or secrets.token_hex(24).encode(),
            usable.get("JR2_SIGNING_KEY") or base64.b64encode(secrets.token_bytes(32)),
        )

    @property
    def data(self) -> dict[str, bytes]:
        return {
            "JR2_INSTANCE_TOKEN": self.instance_token,
            "JR2_PUBLISH_TOKEN": self.publish_token,
            "JR2_SIGNING_KEY": self.signing_key,
            "JR2_INSTANCE_HARNESS_TOKEN": self.sandbox_token(HARNESS).encode(),
        }

    def mac(self, message: str | bytes) -> str:
        key = _decoded(self.signing_key)
        return _unpadded(hmac.digest(key, message.encode() if isinstance(message, str) else message, "sha256"))

    def sandbox_token(self, name: str) -> str:
        return f"{name}.{self.mac(name)}"

    def harness_bearer(self, pod: str) -> str:
        return self.mac(f"harness:{pod}")

    def harness_token_digest(self, pod: str) -> str:
        return _unpadded(hashlib.sha256(self.harness_bearer(pod).encode()).digest())

    def effector_key(self, pod: str) -> str:
        return self.mac(f"effector:{pod}")

    def instance_secret_digest(self) -> str:
        fields = (b"%b\n%d:%b" % (key.encode(), len(value), value) for key, value in sorted(self.data.items()))
        return self.mac(b"jr2-instance-secret\n" + b"".join(fields))

    def stored_value_digest(self, source: KeyRef, value: bytes) -> str:
        return self.mac(f"jr2-secret-value\n{source.secret}\n{source.key}\n".encode() + value)

    def roll_digest(self, parts: Iterable[str]) -> str:
        """For a pod template's annotation. It is keyed, so that reading it does not let anyone test a guess."""
        return self.mac("".join(parts))[:_ROLL_DIGEST_LENGTH]
