"""A cluster's certificates, users and kubeconfig files."""

import base64
import secrets

from .audit import AUDITED_USER, BARRIER_USER
from .pki import Authority, key_pem, new_key

ADMIN = "admin"
_GROUPS = {
    ADMIN: "system:masters",
    AUDITED_USER: "system:masters",
    BARRIER_USER: None,
    "system:kube-controller-manager": None,
    "system:kube-scheduler": None,
    "system:kube-proxy": None,
}


class Credentials:
    """Writes the files that the control plane's flags name."""

    def __init__(self, workspace, server_addresses=(), node_names=()):
        self._workspace = workspace
        self._authority = Authority("test-cluster")
        self.ca_file = workspace.write("ca.crt", self._authority.cert_pem)
        workspace.write("ca.key", self._authority.key_pem)
        workspace.write("service-accounts.key", key_pem(new_key()))
        hosts = ["127.0.0.1", "localhost", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"]
        self.serving_cert, self.serving_key = self._issue("serving", "CN=kube-apiserver", [*hosts, *server_addresses])
        self._issue("kubelet-client", "CN=kubelet-client,O=system:masters")

        groups = _GROUPS | {f"system:node:{name}": "system:nodes" for name in node_names}
        self.tokens = {user: secrets.token_hex(16) for user in groups}
        rows = (filter(None, (self.tokens[user], user, user, group)) for user, group in groups.items())
        workspace.write("tokens.csv", "".join(",".join(row) + "\n" for row in rows))

    def client_certificate(self, subject):
        return self._authority.issue(subject)

    def kubeconfig(self, name, user, server):
        authority = base64.b64encode(self._authority.cert_pem.encode()).decode()
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": {"server": server, "certificate-authority-data": authority}}],
            "users": [{"name": user, "user": {"token": self.tokens[user]}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
            "current-context": "test",
        }
        path = self._workspace.write(f"{name}.kubeconfig", config)
        path.chmod(0o600)
        return path

    def _issue(self, name, subject, hosts=()):
        cert, key = self._authority.issue(subject, hosts)
        return self._workspace.write(f"{name}.crt", cert), self._workspace.write(f"{name}.key", key)
