"""Issues P-256 CAs and server certificates, and says whether a stored one still fits."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from .._core.libraries import may_be_missing

with may_be_missing(globals(), "InvalidSignature", "UnsupportedAlgorithm", "x509"):
    from cryptography import x509
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519
    from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_BACKDATE = timedelta(hours=1)
# X.509's limit, which `cryptography` enforces. Nothing is verified by the common name.
_LONGEST_NAME = 64
_UNUSABLE = (ValueError, TypeError, UnsupportedAlgorithm, InvalidSignature, x509.ExtensionNotFound, x509.InvalidVersion)
_USAGES = (
    "digital_signature",
    "content_commitment",
    "key_encipherment",
    "data_encipherment",
    "key_agreement",
    "key_cert_sign",
    "crl_sign",
    "encipher_only",
    "decipher_only",
)


@dataclass(frozen=True)
class Identity:
    """A certificate and its key, as PEM."""

    certificate_pem: bytes
    key_pem: bytes = field(repr=False)

    @classmethod
    def stored_in(cls, files: Mapping[str, bytes], stem: str) -> Identity:
        return cls(files.get(f"{stem}.crt", b""), files.get(f"{stem}.key", b""))

    @cached_property
    def certificate(self) -> x509.Certificate:
        return x509.load_pem_x509_certificate(self.certificate_pem)

    @cached_property
    def key(self) -> Any:
        return serialization.load_pem_private_key(self.key_pem, None)

    @property
    def fingerprint(self) -> str:
        return self.certificate.fingerprint(hashes.SHA256()).hex(":").upper()


def issue_ca(name: str, now: datetime, lifetime: timedelta) -> Identity:
    key = ec.generate_private_key(ec.SECP256R1())
    builder = (
        _builder(name, key, now, lifetime)
        .issuer_name(_name(name))
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(key_usage("key_cert_sign", "crl_sign"), critical=True)
    )
    return _signed(builder, key, key)


def issue_leaf(host: str, ca: Identity, now: datetime, lifetime: timedelta) -> Identity:
    key = ec.generate_private_key(ec.SECP256R1())
    try:  # A CA from elsewhere can have derived its identifier in another way.
        issuer = ca.certificate.extensions.get_extension_for_class(x509.SubjectKeyIdentifier).value
    except x509.ExtensionNotFound:
        issuer = x509.SubjectKeyIdentifier.from_public_key(ca.key.public_key())
    builder = (
        _builder(host, key, now, lifetime)
        .issuer_name(ca.certificate.subject)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=False)
        .add_extension(key_usage("digital_signature"), critical=True)
        .add_extension(x509.SubjectAlternativeName([_alternative_name(host)]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(issuer), critical=False)
    )
    return _signed(builder, key, ca.key)


def ca_misfit(ca: Identity, now: datetime) -> str:
    """Why this CA cannot be kept, or ""."""
    try:
        if not ca.certificate.extensions.get_extension_for_class(x509.BasicConstraints).value.ca:
            return "it is not a CA"
        if ca.key.public_key() != ca.certificate.public_key():
            return "it does not match its key"
    except _UNUSABLE:
        return "it is not a CA certificate with a readable key"
    return "it has expired" if ca.certificate.not_valid_after_utc <= now else ""


def is_issued_by(leaf: Identity, ca: Identity) -> bool:
    """And whether its key is its own."""
    try:
        leaf.certificate.verify_directly_issued_by(ca.certificate)
        return bool(leaf.key.public_key() == leaf.certificate.public_key())
    except _UNUSABLE:
        return False


def leaf_fits(leaf: Identity, host: str, ca: Identity, valid_at: datetime) -> bool:
    try:
        certificate = leaf.certificate
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        return (
            list(names) == [_alternative_name(host)]
            and is_issued_by(leaf, ca)
            and certificate.not_valid_after_utc > valid_at
        )
    except _UNUSABLE:
        return False


def expiry(certificate_pem: bytes) -> datetime | None:
    try:
        return x509.load_pem_x509_certificate(certificate_pem).not_valid_after_utc
    except _UNUSABLE:
        return None


def holds_certificates(pem: str) -> bool:
    try:
        return bool(x509.load_pem_x509_certificates(pem.encode()))
    except _UNUSABLE:
        return False


def _builder(name: str, key: ec.EllipticCurvePrivateKey, now: datetime, lifetime: timedelta) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(_name(name))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number() >> 32)
        .not_valid_before(now - _BACKDATE)
        .not_valid_after(now + lifetime)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _signed(builder: x509.CertificateBuilder, key: ec.EllipticCurvePrivateKey, signer: Any) -> Identity:
    hashes_itself = isinstance(signer, ed25519.Ed25519PrivateKey | ed448.Ed448PrivateKey)
    certificate = builder.sign(signer, None if hashes_itself else hashes.SHA256())
    pem = serialization.Encoding.PEM
    key_pem = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return Identity(certificate.public_bytes(pem), key_pem)


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name[:_LONGEST_NAME])])


def key_usage(*allowed: str) -> x509.KeyUsage:
    return x509.KeyUsage(**{usage: usage in allowed for usage in _USAGES})


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
