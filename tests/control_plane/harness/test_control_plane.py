import json
import socket
import ssl
from urllib.parse import urlsplit

import pytest

from tests.harness.cluster import ControlPlane, components, program
from tests.harness.cluster.processes import run


@pytest.fixture(scope="module")
def cluster():
    with ControlPlane() as started:
        yield started


def as_tester(cluster, *args, **options):
    flags = (f"--kubeconfig={cluster.kubeconfig}", f"--cache-dir={cluster.folder}/kubectl-cache")
    return run(program("kubectl"), *flags, *args, **options)


def test_writes_are_the_testers_attempts_to_store_or_remove(cluster):
    as_tester(cluster, "create", "configmap", "earlier")
    mark = cluster.audit.mark()
    cluster.kubectl("create", "configmap", "by-admin")
    as_tester(cluster, "create", "configmap", "a")
    as_tester(cluster, "create", "configmap", "a", check=False)
    as_tester(cluster, "label", "configmap", "a", "b=c")
    as_tester(cluster, "delete", "configmap", "a")
    writes = [(event["verb"], event["responseStatus"]["code"]) for event in cluster.audit.writes(since=mark)]
    assert writes == [("create", 201), ("create", 409), ("patch", 200), ("delete", 200)]


def test_requests_that_store_nothing_are_not_writes(cluster):
    cluster.kubectl("create", "configmap", "kept")
    mark = cluster.audit.mark()
    as_tester(cluster, "create", "configmap", "dry", "--dry-run=server")
    as_tester(cluster, "delete", "configmap", "kept", "--dry-run=server")
    as_tester(cluster, "auth", "can-i", "get", "pods")
    as_tester(cluster, "create", "token", "default")
    verbs = [event["verb"] for event in cluster.audit.requests(since=mark)]
    assert (verbs.count("create"), verbs.count("delete")) == (3, 1)
    assert cluster.audit.writes(since=mark) == []


def test_serves_1_34_with_the_certificate_apis(cluster):
    assert json.loads(cluster.kubectl("get", "--raw=/version").stdout)["minor"] == "34"
    served = cluster.kubectl("api-resources", "--api-group=certificates.k8s.io", "--output=name").stdout
    assert "clustertrustbundles" in served
    assert "podcertificaterequests" in served


def test_the_exposed_certificate_is_the_servers_and_fits_loopback(cluster):
    ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cluster.serving_cert, cluster.serving_key)
    client = ssl.create_default_context(cafile=cluster.ca_file)
    client.verify_flags |= ssl.VERIFY_X509_STRICT
    plain = socket.create_connection(("127.0.0.1", urlsplit(cluster.server).port))
    with client.wrap_socket(plain, server_hostname="127.0.0.1") as connection:
        assert connection.getpeercert(True) == ssl.PEM_cert_to_DER_cert(cluster.serving_cert.read_text())


def test_a_program_that_ends_fails_the_start_with_its_log(monkeypatch):
    monkeypatch.setattr(components, "etcd", lambda *_: [program("etcd"), "--no-such-flag"])
    broken = ControlPlane()
    with pytest.raises(RuntimeError, match="etcd ended"):
        broken.start()
    assert not broken.folder.exists()
