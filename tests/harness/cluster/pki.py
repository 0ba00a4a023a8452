"""A throwaway certificate authority."""

import ipaddress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


def key_pem(key):
    encoding, layout = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(encoding, layout, serialization.NoEncryption()).decode()


class Authority:
    def __init__(self, name, key_identifiers=True):
        """Older clusters' certificates have no key identifiers."""
        self._key_identifiers = key_identifiers
        self._key = new_key()
        self._name = x509.Name.from_rfc4514_string(f"CN={name}")
        self.key_pem = key_pem(self._key)
        signing_only = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        self.cert_pem = self._sign(self._name, self._key, x509.BasicConstraints(True, None), signing_only)

    def issue(self, subject, hosts=()):
        """Return the PEM certificate and key of `subject`, such as "CN=name,O=group", valid for `hosts`."""
        key = new_key()
        extensions = [x509.BasicConstraints(False, None)]
        if hosts:
            extensions.append(x509.SubjectAlternativeName([_alternative_name(host) for host in hosts]))
        return self._sign(x509.Name.from_rfc4514_string(subject), key, *extensions), key_pem(key)

    def _sign(self, subject, key, *extensions):
        now = datetime.now(UTC)
        builder = (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(hours=1))
            .not_valid_after(now + timedelta(days=90))
        )
        if self._key_identifiers:
            builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            builder = builder.add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), False
            )
        for extension in extensions:
            builder = builder.add_extension(extension, not isinstance(extension, x509.SubjectAlternativeName))
        return builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def _alternative_name(host):
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
