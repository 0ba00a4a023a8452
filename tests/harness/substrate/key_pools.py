"""A test's own reading of an install's CA pools, and a way to make a day pass for a renewal."""

import base64
import json
import ssl

from tests.harness.kube import Kube

CA_POOLS = {
    "actor-id-ca-pool": "ate-system",
    "service-dns-ca-pool": "podcertificate-controller-system",
    "pod-identity-ca-pool": "podcertificate-controller-system",
}
SIGNERS = {
    "service-dns-ca-pool": "servicedns.podcert.ate.dev/identity",
    "pod-identity-ca-pool": "podidentity.podcert.ate.dev/identity",
}
RENEWAL = "agentinfra.kube/renewal"


def pools(install):
    secrets = install.kube.get("secrets", "--all-namespaces")["items"]
    return {secret["metadata"]["name"]: secret for secret in secrets if secret["metadata"]["name"] in CA_POOLS}


def content(secret):
    return json.loads(base64.b64decode(secret["data"]["pool"]))


def roots(secret):
    """As PEM, in the pool's order. Every build of upstream must sign with the first."""
    pool = content(secret)
    assert pool["CAs"][0]["ID"] == pool["ActiveForSigning"]
    return [ssl.DER_cert_to_PEM_cert(base64.b64decode(entry["RootCertificateDER"])) for entry in pool["CAs"]]


def all_roots(install):
    return {name: roots(secret) for name, secret in pools(install).items()}


def renewal(secret):
    return json.loads(secret["metadata"].get("annotations", {}).get(RENEWAL, "{}"))


def patch(install, name, change):
    Kube(install.cluster, CA_POOLS[name]).patch("secret", name, change)


def let_hours_pass(install, hours):
    for name, secret in pools(install).items():
        state = renewal(secret)
        earlier = json.dumps({**state, "since": state["since"] - hours * 3600})
        patch(install, name, {"metadata": {"annotations": {RENEWAL: earlier}}})


def config_digests(install):
    workloads = install.kube.get("deployments,statefulsets,daemonsets", "--all-namespaces")["items"]
    marks = {
        each["metadata"]["name"]: each["spec"]["template"]["metadata"].get("annotations", {}) for each in workloads
    }
    return {name: found.get("agentinfra.kube/config-digest") for name, found in marks.items()}
