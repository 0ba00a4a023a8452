"""The key pools, in upstream's format. Each is made once, and replaced only as a loss."""

from __future__ import annotations

import base64
import json
import secrets
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import NameOID

from ..._kube.objects import Object, Ref, encode_data, secret_data, skeleton
from ..._pki.certificates import key_usage
from ..names import NAMESPACE, SIGNER_NAMESPACE, SIGNERS

JWT_POOL = Ref("v1", "Secret", "actor-id-jwt-pool", NAMESPACE)
ACTOR_CA_POOL = Ref("v1", "Secret", "actor-id-ca-pool", NAMESPACE)
ACTOR_CA_CERTS = Ref("v1", "Secret", "actor-id-ca-certs", NAMESPACE)
SIGNER_POOLS = {signer: Ref("v1", "Secret", name, SIGNER_NAMESPACE) for signer, name in SIGNERS.items()}
CA_POOLS = (ACTOR_CA_POOL, *SIGNER_POOLS.values())
POOLS = (JWT_POOL, *CA_POOLS)
KEYS = (*POOLS, ACTOR_CA_CERTS)
ROOT_LIFETIME = timedelta(days=365)


def complete(live: Mapping[Ref, Object | None], now: datetime) -> dict[Ref, Object]:
    """Every key Secret: the live one where that is readable, and otherwise a new one."""
    live = {ref: pool for ref in POOLS if (pool := live.get(ref)) and is_readable(ref, pool)}
    keys = {JWT_POOL: live.get(JWT_POOL) or _jwt_pool()}
    keys.update((ref, live.get(ref) or ca_pool(ref, now)) for ref in CA_POOLS)
    # It holds no key, so it always follows its pool.
    pem = b"".join(root.public_bytes(Encoding.PEM) for root in roots(keys[ACTOR_CA_POOL]))
    keys[ACTOR_CA_CERTS] = _secret(ACTOR_CA_CERTS, "Opaque", {"ca.crt": pem})
    return keys


def ca_pool(ref: Ref, now: datetime) -> Object:
    key = ed25519.Ed25519PrivateKey.generate()
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, secrets.token_hex(16))])
    usage = key_usage("digital_signature", "key_cert_sign")
    root = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + ROOT_LIFETIME)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, None)
    )
    entry = {"ID": "1", "SigningKeyPKCS8": _pkcs8(key), "RootCertificateDER": _base64(root.public_bytes(Encoding.DER))}
    data = {
        "pool": json.dumps({"CAs": [entry], "ActiveForSigning": "1"}).encode(),
        "tls.crt": root.public_bytes(Encoding.PEM),
        "tls.key": key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()),
    }
    return _secret(ref, "kubernetes.io/tls", data)


def roots(pool: Object | None) -> list[x509.Certificate]:
    """The one that signs comes first. Empty if the Secret is not a CA pool."""
    try:
        parsed = json.loads(secret_data(pool)["pool"])
        entries = sorted(parsed["CAs"], key=lambda entry: entry["ID"] != parsed.get("ActiveForSigning"))
        return [x509.load_der_x509_certificate(base64.b64decode(entry["RootCertificateDER"])) for entry in entries]
    except (KeyError, TypeError, ValueError):
        return []


def is_readable(ref: Ref, pool: Object) -> bool:
    if ref != JWT_POOL:
        return bool(roots(pool))
    try:
        return bool(json.loads(secret_data(pool)["pool"])["Authorities"][0]["SigningKeyPKCS8"])
    except (LookupError, TypeError, ValueError):
        return False


def _jwt_pool() -> Object:
    entry = {"ID": "1", "Algorithm": "ES256", "SigningKeyPKCS8": _pkcs8(ec.generate_private_key(ec.SECP256R1()))}
    return _secret(JWT_POOL, "Opaque", {"pool": json.dumps({"Authorities": [entry], "ActiveForSigning": "1"}).encode()})


def _secret(ref: Ref, kind: str, data: Mapping[str, bytes]) -> Object:
    return {**skeleton(ref), "type": kind, "data": encode_data(data)}


def _pkcs8(key: Any) -> str:
    return _base64(key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption()))


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
