"""SSH keys."""

from __future__ import annotations

from .._core.libraries import may_be_missing

with may_be_missing():
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat


def generate_ssh_key(comment: str) -> tuple[bytes, bytes]:
    """The private and the public file, as `ssh-keygen -t ed25519` writes them."""
    key = Ed25519PrivateKey.generate()
    public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    return key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()), b"%b %b\n" % (
        public,
        comment.encode(),
    )
