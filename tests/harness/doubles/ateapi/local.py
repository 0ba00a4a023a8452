"""The double on loopback, with the cluster objects that its clients need."""

import contextlib
import functools
import json
import tempfile
from pathlib import Path

from tests.harness.cluster.pki import Authority

from .protos import PROTO, compile_proto
from .remote import PROGRAM, on_loopback

SERVER_NAME = "api.ate-system.svc"
_SIGNER = "servicedns.podcert.ate.dev/identity"


@functools.cache
def signer():
    return Authority("service-dns")


def trust_objects():
    """The namespace, the client's account and the trust bundle of `signer()`."""
    bundle = {"name": f"{_SIGNER.replace('/', ':')}:double", "labels": {"podcert.ate.dev/canarying": "live"}}
    return [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "ate-system"}},
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "ate-client", "namespace": "ate-system"}},
        {
            "apiVersion": "certificates.k8s.io/v1beta1",
            "kind": "ClusterTrustBundle",
            "metadata": bundle,
            "spec": {"signerName": _SIGNER, "trustBundle": signer().cert_pem},
        },
    ]


@contextlib.contextmanager
def local_ateapi(cluster, proto=PROTO, authority=None, server_name=SERVER_NAME):
    """Yields a `Remote`. Another `authority` or `server_name` gives a server that must not be trusted."""
    cluster.kubectl(
        "apply", "--server-side", "--validate=false", "-f-", input="".join(map(json.dumps, trust_objects()))
    )
    certificate, key = (authority or signer()).issue("CN=api", [server_name])
    files = {"tls-cert": certificate, "tls-key": key, "kubernetes-token": cluster.admin_token}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        Path(folder, "descriptors").write_bytes(compile_proto(proto))
        options = [f"--{name}={folder}/{name}" for name in (*files, "descriptors")]
        options += [f"--kubernetes={cluster.server}", f"--kubernetes-ca={cluster.ca_file}"]
        with on_loopback(PROGRAM / "ateapi_server.py", *options) as remote:
            yield remote
