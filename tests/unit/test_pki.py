import contextlib
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.inputs.hosts import Host
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.keys.held_pki import HeldPki
from ansible_collections.agentinfra.kube.plugins.module_utils._pki.certificates import Identity, ca_misfit, leaf_fits
from cryptography import x509

from tests.harness.cluster.pki import Authority

NOW = datetime.now(UTC)
HOSTS = [Host("api.example.com"), Host("2001:db8::1"), Host(f"{'long' * 15}.example.com", 8443)]
PKI = HeldPki.kept_or_new("an-instance-with-a-name-that-is-too-long-for-a-common-name", HOSTS, NOW, {}, {})


def after(days, ca=None):
    return HeldPki.kept_or_new("demo", HOSTS, NOW + timedelta(days=days), ca or PKI.ca_data, PKI.leaf_data)


@pytest.mark.parametrize("host", HOSTS)
def test_leaves_pass_strict_verification(host, tmp_path):
    leaf = PKI.leaves[host.stem]
    (tmp_path / "leaf.pem").write_bytes(leaf.certificate_pem + leaf.key_pem)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(tmp_path / "leaf.pem")
    verifying = ssl.create_default_context(cadata=PKI.ca.certificate_pem.decode())
    verifying.verify_flags |= ssl.VERIFY_X509_STRICT
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client, server = (
        verifying.wrap_bio(down, up, server_hostname=host.name),
        serving.wrap_bio(up, down, server_side=True),
    )
    for side in (client, server, client):
        with contextlib.suppress(ssl.SSLWantReadError):
            side.do_handshake()
    assert len(client.getpeercert()["subjectAltName"]) == 1


def test_the_shape_of_the_certificates():
    ca, leaf = PKI.ca.certificate, PKI.leaves[HOSTS[0].stem].certificate
    constraints = ca.extensions.get_extension_for_class(x509.BasicConstraints)
    assert (constraints.critical, constraints.value.path_length, ca.public_key().curve.name) == (True, 0, "secp256r1")
    assert [round((each.not_valid_after_utc - NOW) / timedelta(days=1)) for each in (ca, leaf)] == [3650, 365]
    assert leaf.not_valid_before_utc < NOW - timedelta(minutes=59)


def test_leaves_are_renewed_in_their_last_30_days_and_the_ca_only_once_expired():
    assert after(334) == PKI
    renewed = after(336)
    assert renewed.ca == PKI.ca
    assert not set(renewed.leaf_data.values()) & set(PKI.leaf_data.values())
    assert after(3649).ca == PKI.ca
    assert after(3651).replaced_because == "it has expired"


def test_a_ca_from_elsewhere_is_kept_and_gets_new_leaves():
    theirs = Authority("theirs")
    pki = after(0, {"ca.crt": theirs.cert_pem.encode(), "ca.key": theirs.key_pem.encode()})
    assert pki.ca.certificate_pem.decode() == theirs.cert_pem
    assert all(leaf.certificate.issuer == pki.ca.certificate.subject for leaf in pki.leaves.values())


def test_what_does_not_fit():
    first, second = (PKI.leaves[host.stem] for host in HOSTS[:2])
    assert ca_misfit(first, NOW) == "it is not a CA"
    assert ca_misfit(Identity(PKI.ca.certificate_pem, first.key_pem), NOW) == "it does not match its key"
    assert not leaf_fits(first, HOSTS[1].name, PKI.ca, NOW)
    assert not leaf_fits(Identity(first.certificate_pem, second.key_pem), HOSTS[0].name, PKI.ca, NOW)
