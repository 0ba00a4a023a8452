"""The objects that run the model server double in a test cluster."""

import functools
import hashlib

from tests.harness.cluster.pki import Authority

from .names import PROVIDER_IMAGE
from .request_log import logged_requests

NAME = "provider"


def provider_objects(namespace, accepted_key):
    """Return its manifests, its base URL and the certificate of its CA. The namespace has to exist.

    The CA is the same for every call in a process, so applying again with another key changes only the key.
    """
    host = f"{NAME}.{namespace}.svc.cluster.local"
    cert, key = _certificate(host)
    metadata = {"name": NAME, "namespace": namespace}
    files = {"tls.crt": cert, "tls.key": key, "accepted-key": accepted_key}
    digest = hashlib.sha256("".join(files.values()).encode()).hexdigest()
    deployment = {
        "selector": {"matchLabels": {"app": NAME}},
        "strategy": {"type": "Recreate"},
        "template": {"metadata": {"labels": {"app": NAME}, "annotations": {"files": digest}}, "spec": _pod()},
    }
    service = {"selector": {"app": NAME}, "ports": [{"port": 443, "targetPort": 8443}]}
    manifests = [
        {"apiVersion": "v1", "kind": "Secret", "metadata": dict(metadata), "stringData": files},
        {"apiVersion": "v1", "kind": "Service", "metadata": dict(metadata), "spec": service},
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": dict(metadata), "spec": deployment},
    ]
    return manifests, f"https://{host}/v1", _authority().cert_pem


def provider_requests(cluster, namespace):
    """Return what the running server was asked: `method`, `path`, `status`, `model` and the `key` that it got."""
    return logged_requests(cluster.kubectl("logs", f"--namespace={namespace}", f"deployment/{NAME}").stdout)


@functools.cache
def _authority():
    return Authority("test provider CA")


@functools.cache
def _certificate(host):
    return _authority().issue(f"CN={NAME}", [host])


def _pod():
    container = {
        "name": NAME,
        "image": PROVIDER_IMAGE,
        "readinessProbe": {"httpGet": {"scheme": "HTTPS", "path": "/healthz", "port": 8443}, "periodSeconds": 1},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "files", "mountPath": "/etc/provider"}],
    }
    return {
        "automountServiceAccountToken": False,
        "containers": [container],
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "volumes": [{"name": "files", "secret": {"secretName": NAME}}],
    }
