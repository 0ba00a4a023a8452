"""The key pools, in upstream's format. Each is made once, renewed by overlap, and replaced only as a loss."""

from __future__ import annotations

import base64
import json
import secrets
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from ..._core.libraries import may_be_missing
from ..._kube.objects import DOMAIN, Object, Ref, encode_data, secret_data, skeleton
from ..._pki.certificates import key_usage
from ..names import NAMESPACE, SIGNER_NAMESPACE, SIGNERS

with may_be_missing(globals(), "UnsupportedAlgorithm", "ec", "rsa", "x509"):
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
    from cryptography.hazmat.primitives.serialization import (
        Encoding,
        NoEncryption,
        PrivateFormat,
        load_der_private_key,
        load_pem_private_key,
    )
    from cryptography.x509.oid import NameOID

JWT_POOL = Ref("v1", "Secret", "actor-id-jwt-pool", NAMESPACE)
ACTOR_CA_POOL = Ref("v1", "Secret", "actor-id-ca-pool", NAMESPACE)
ACTOR_CA_CERTS = Ref("v1", "Secret", "actor-id-ca-certs", NAMESPACE)
SIGNER_POOLS = {signer: Ref("v1", "Secret", name, SIGNER_NAMESPACE) for signer, name in SIGNERS.items()}
CA_POOLS = (ACTOR_CA_POOL, *SIGNER_POOLS.values())
POOLS = (JWT_POOL, *CA_POOLS)
KEYS = (*POOLS, ACTOR_CA_CERTS)
ROOT_LIFETIME = timedelta(days=365)
# On a CA pool: the last `substrate_key_rotation`.
ROTATION = f"{DOMAIN}/rotation"
# On a CA pool whose predecessor pods may still trust: it was made while other pools existed, or was changed by hand.
REPLACEMENT = f"{DOMAIN}/replacement"

_UNREADABLE = (LookupError, TypeError, ValueError, AttributeError, UnsupportedAlgorithm, x509.InvalidVersion)
_JWT_KEYS = {"ES": ec.EllipticCurvePrivateKey, "RS": rsa.RSAPrivateKey}


def complete(live: Mapping[Ref, Object | None], now: datetime, rotation: str = "") -> dict[Ref, Object]:
    """Every key Secret: the live one where that is readable, and otherwise a new one."""
    kept = {ref: pool for ref in POOLS if (pool := live.get(ref)) and is_readable(ref, pool)}
    marks = {name: text for name, text in {ROTATION: rotation, REPLACEMENT: "true" if kept else ""}.items() if text}
    keys = {JWT_POOL: kept.get(JWT_POOL) or _jwt_pool()}
    keys.update((ref, kept.get(ref) or ca_pool(ref, now, marks)) for ref in CA_POOLS)
    return {**keys, ACTOR_CA_CERTS: actor_ca_certs(keys[ACTOR_CA_POOL])}


def actor_ca_certs(pool: Object) -> Object:
    """It holds no key, so it always follows its pool."""
    pem = b"".join(root.public_bytes(Encoding.PEM) for root in roots(pool))
    return _secret(ACTOR_CA_CERTS, "Opaque", {"ca.crt": pem})


def ca_pool(ref: Ref, now: datetime, annotations: Mapping[str, str] | None = None) -> Object:
    entry = {"ID": "1", **_new_ca(ed25519.Ed25519PrivateKey.generate(), now, as_pem=False)}
    data = {"pool": json.dumps({"CAs": [entry], "ActiveForSigning": "1"}).encode(), **_tls_pair(entry)}
    pool = _secret(ref, "kubernetes.io/tls", data)
    if annotations:
        pool["metadata"]["annotations"] = dict(annotations)
    return pool


def roots(pool: Object | None) -> list[x509.Certificate]:
    """The one that signs comes first. Empty if the Secret is not a CA pool."""
    try:
        parsed = _parsed(pool)
        signing = _signing(parsed, "CAs")
        return [_root(entry) for entry in sorted(parsed["CAs"], key=lambda entry: entry is not signing)]
    except _UNREADABLE:
        return []


def fingerprint(root: x509.Certificate) -> str:
    return root.fingerprint(hashes.SHA256()).hex()


def is_readable(ref: Ref, pool: Object) -> bool:
    return not damage(ref, pool)


def damage(ref: Ref, pool: Object) -> str:
    """Why upstream could not sign with this pool, or "". One bad entry makes it refuse the whole pool."""
    field, trouble = "Authorities" if ref == JWT_POOL else "CAs", "its key `pool` is missing or malformed"
    try:
        parsed = _parsed(pool)
        entries = [dict(entry) for entry in parsed[field]]
        trouble = "it has no entry to sign with"
        signing = _signing(parsed, field)
        trouble = "an entry's private key is missing or unreadable"
        key, *_others = map(_key, (signing, *entries))
        if ref == JWT_POOL:
            trouble = "its private key does not fit its algorithm"
            return "" if isinstance(key, _JWT_KEYS.get(signing["Algorithm"][:2], object)) else trouble
        trouble = "an entry's root certificate is missing or unreadable"
        return "" if key.public_key() == roots(pool)[0].public_key() else "its private key does not match its root"
    except _UNREADABLE:
        return trouble


def with_new_root(pool: Object, now: datetime) -> Object:
    """The new one comes last, and does not sign. It has the form of the one that does."""
    parsed = _parsed(pool)
    signing, taken = _signing(parsed, "CAs"), {entry.get("ID") for entry in parsed["CAs"]}
    # Whoever chose another kind of key may have peers that cannot verify Ed25519.
    is_usual = isinstance(_key(signing), ed25519.Ed25519PrivateKey)
    key = ed25519.Ed25519PrivateKey.generate() if is_usual else ec.generate_private_key(ec.SECP256R1())
    number = 1 + max((int(name) for name in taken if isinstance(name, str) and name.isdecimal()), default=0)
    entry = {"ID": str(number), **_new_ca(key, now, as_pem=not signing.get("SigningKeyPKCS8"))}
    return _rewritten(pool, {**parsed, "CAs": [*parsed["CAs"], entry]})


def signing_with(pool: Object, root: str) -> Object:
    """Older builds sign with the first entry, and newer ones with the one that is named."""
    parsed = _parsed(pool)
    entries = sorted(parsed["CAs"], key=lambda entry: fingerprint(_root(entry)) != root)
    pair = {name: pem for name, pem in _tls_pair(entries[0]).items() if name in pool["data"]}
    return _rewritten(pool, {**parsed, "CAs": entries, "ActiveForSigning": entries[0]["ID"]}, pair)


def without_root(pool: Object, root: str) -> Object:
    parsed = _parsed(pool)
    return _rewritten(pool, {**parsed, "CAs": [entry for entry in parsed["CAs"] if fingerprint(_root(entry)) != root]})


def _parsed(pool: Object | None) -> Any:
    return json.loads(secret_data(pool)["pool"])


def _rewritten(pool: Object, parsed: Object, more: Mapping[str, bytes] | None = None) -> Object:
    return {**pool, "data": {**pool["data"], **encode_data({"pool": json.dumps(parsed), **(more or {})})}}


def _signing(parsed: Object, field: str) -> Any:
    name = parsed.get("ActiveForSigning")
    return {entry.get("ID"): entry for entry in parsed[field]}[name] if name else parsed[field][0]


def _key(entry: Object) -> Any:
    if entry.get("SigningKeyPKCS8"):
        return load_der_private_key(base64.b64decode(entry["SigningKeyPKCS8"]), None)
    return load_pem_private_key(entry["SigningKeyPEM"].encode(), None)


def _root(entry: Object) -> x509.Certificate:
    if entry.get("RootCertificateDER"):
        return x509.load_der_x509_certificate(base64.b64decode(entry["RootCertificateDER"]))
    return x509.load_pem_x509_certificate(entry["RootCertificatePEM"].encode())


def _new_ca(key: Any, now: datetime, *, as_pem: bool) -> dict[str, str]:
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, secrets.token_hex(16))])
    root = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + ROOT_LIFETIME)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(key_usage("digital_signature", "key_cert_sign"), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, None if isinstance(key, ed25519.Ed25519PrivateKey) else hashes.SHA256())
    )
    if as_pem:
        return {"SigningKeyPEM": _pem(key).decode(), "RootCertificatePEM": root.public_bytes(Encoding.PEM).decode()}
    return {"SigningKeyPKCS8": _pkcs8(key), "RootCertificateDER": _base64(root.public_bytes(Encoding.DER))}


def _tls_pair(entry: Object) -> dict[str, bytes]:
    return {"tls.crt": _root(entry).public_bytes(Encoding.PEM), "tls.key": _pem(_key(entry))}


def _jwt_pool() -> Object:
    entry = {"ID": "1", "Algorithm": "ES256", "SigningKeyPKCS8": _pkcs8(ec.generate_private_key(ec.SECP256R1()))}
    return _secret(JWT_POOL, "Opaque", {"pool": json.dumps({"Authorities": [entry], "ActiveForSigning": "1"}).encode()})


def _secret(ref: Ref, kind: str, data: Mapping[str, bytes]) -> Object:
    return {**skeleton(ref), "type": kind, "data": encode_data(data)}


def _pem(key: Any) -> bytes:
    return bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))


def _pkcs8(key: Any) -> str:
    return _base64(key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption()))


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
