"""The values that jr2 derives from an Instance's signing key."""

import base64
import hashlib
import hmac


def sandbox_token(key, name):
    return f"{name}.{_mac(key, name)}"


def harness_bearer(key, pod):
    return _mac(key, f"harness:{pod}")


def effector_key(key, pod):
    return _mac(key, f"effector:{pod}")


def bearer_digest(bearer):
    return _text(hashlib.sha256(bearer.encode()).digest())


def _mac(key, message):
    return _text(hmac.digest(key, message.encode(), "sha256"))


def _text(raw):
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")
