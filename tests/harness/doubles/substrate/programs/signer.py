"""Publishes the two trust bundles and signs pods' certificate requests. It reads the key pools once, strictly.

Like upstream's, the old build signs with a pool's first entry, and the new one with the entry that is named. Without
its rights it stays Ready, leaves its bundles as they are, and tells only its log of the requests that it cannot sign.
"""

import base64
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import startup
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from in_cluster import BUILD, forever
from kubernetes_client import Kubernetes

PEM = serialization.Encoding.PEM
API = "/apis/certificates.k8s.io"
kubernetes = Kubernetes()


def parse(entry):
    if entry.get("SigningKeyPKCS8"):
        key = serialization.load_der_private_key(base64.b64decode(entry["SigningKeyPKCS8"], validate=True), None)
    else:
        key = serialization.load_pem_private_key(entry["SigningKeyPEM"].encode(), None)
    if entry.get("RootCertificateDER"):
        return key, x509.load_der_x509_certificate(base64.b64decode(entry["RootCertificateDER"], validate=True))
    return key, x509.load_pem_x509_certificate(entry["RootCertificatePEM"].encode())


def load(name):
    """The key and root that sign, and the bundle of all roots."""
    pool = json.loads(Path("/run/pools", name).read_text())
    entries = {entry["ID"]: parse(entry) for entry in pool["CAs"]}
    key, root = entries[(BUILD["name"] == "new" and pool.get("ActiveForSigning")) or pool["CAs"][0]["ID"]]
    startup.require(isinstance(key, Ed25519PrivateKey) and key.public_key() == root.public_key(), f"{name}: wrong key")
    return key, root, "".join(each.public_bytes(PEM).decode() for _, each in entries.values())


def publish(signer, roots):
    name = f"{signer.replace('/', ':')}:primary-bundle"
    body = {
        "apiVersion": "certificates.k8s.io/v1beta1",
        "kind": "ClusterTrustBundle",
        "metadata": {"name": name, "labels": {"podcert.ate.dev/canarying": "live"}},
        "spec": {"signerName": signer, "trustBundle": roots},
    }
    kubernetes.apply(f"{API}/v1beta1/clustertrustbundles/{name}", body, "signer")


def names_for(request):
    """A pod gets a serving certificate only once a Service selects it."""
    namespace, spec = request["metadata"]["namespace"], request["spec"]
    if spec["signerName"].startswith("podidentity"):
        return [
            x509.UniformResourceIdentifier(f"spiffe://cluster.local/ns/{namespace}/sa/{spec['serviceAccountName']}")
        ]
    labels = kubernetes.call(f"/api/v1/namespaces/{namespace}/pods/{spec['podName']}")["metadata"]["labels"]
    return [
        x509.DNSName(f"{service['metadata']['name']}.{namespace}.svc")
        for service in kubernetes.call(f"/api/v1/namespaces/{namespace}/services")["items"]
        if service["spec"]["type"] != "ExternalName"
        and service["spec"].get("selector", {"": ""}).items() <= labels.items()
    ]


def sign(request, key, root, names):
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=1)
    times = {"notBefore": start, "beginRefreshAt": start + timedelta(hours=12), "notAfter": start + timedelta(days=1)}
    public_key = serialization.load_der_public_key(base64.b64decode(request["spec"]["pkixPublicKey"]))
    issuer = root.extensions.get_extension_for_class(x509.SubjectKeyIdentifier).value
    leaf = (
        x509.CertificateBuilder(root.subject, x509.Name([]), public_key, x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(times["notAfter"])
        .add_extension(x509.SubjectAlternativeName(names), critical=True)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(issuer), critical=False)
        .sign(key, None)
    )
    status = {name: f"{moment:%Y-%m-%dT%H:%M:%SZ}" for name, moment in times.items()}
    issued = {"type": "Issued", "status": "True", "reason": "Signed", "message": ""}
    status["conditions"] = [{**issued, "lastTransitionTime": status["notBefore"]}]
    status["certificateChain"] = leaf.public_bytes(PEM).decode()
    where = "namespaces/{namespace}/podcertificaterequests/{name}".format(**request["metadata"])
    kubernetes.call(f"{API}/v1alpha1/{where}/status", "PUT", {**request, "status": status})


def reconcile():
    bundles = kubernetes.watched(f"{API}/v1beta1/clustertrustbundles")
    published = {bundle["spec"].get("signerName"): bundle["spec"]["trustBundle"] for bundle in bundles}
    for signer, (_, _, roots) in AUTHORITIES.items():
        if published.get(signer) != roots:
            publish(signer, roots)
    for request in reversed(kubernetes.watched(f"{API}/v1alpha1/podcertificaterequests")):
        try:
            if not request.get("status", {}).get("conditions") and (names := names_for(request)):
                sign(request, *AUTHORITIES[request["spec"]["signerName"]][:2], names)
        except OSError as error:  # Its pod may have gone.
            print(error, flush=True)


AUTHORITIES = {f"{name}.podcert.ate.dev/identity": load(name) for name in ("servicedns", "podidentity")}
forever(reconcile, 0.3)
