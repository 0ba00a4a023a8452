"""A real control plane on loopback. It needs no privilege, and its pods stay Pending."""

import os
import random
import socket
import ssl

import urllib3

from . import components
from .audit import AUDITED_USER, POLICY, Audit
from .credentials import ADMIN, Credentials
from .processes import run
from .programs import program
from .workspace import Workspace


class Refused(OSError):
    def __init__(self, request, reply):
        super().__init__(f"{request}: {reply.status} {reply.data[:2000].decode(errors='replace')}")
        self.status = reply.status


class ControlPlane:
    """etcd, the API server, the controller manager and the scheduler. The attributes are set by `start`."""

    _workspace = _pool = None
    # No claim is ever bound here, and each look at one writes an Event.
    _claim_sync_period = "1h"

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        if self._workspace:
            raise RuntimeError("the cluster is already running")
        self._workspace = Workspace()
        self.folder = self._workspace.folder
        try:
            self._bring_up()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        workspace, self._workspace = self._workspace, None
        if self._pool:
            self._pool.close()
        if workspace:
            workspace.close()

    def kubectl(self, *args, input=None, check=True):
        """Run kubectl as the admin, whom the audit leaves out."""
        options = (f"--kubeconfig={self.admin_kubeconfig}", f"--cache-dir={self.folder}/kubectl-cache")
        # It ends too soon for collecting garbage to be worth its time.
        return run(program("kubectl"), *options, *args, input=input, check=check, env={**os.environ, "GOGC": "off"})

    def request(self, path, user=ADMIN, *, method="GET", body=None, content_type="application/json"):
        """Return the body of the API server's reply. Every failure is an OSError."""
        headers = {"Authorization": f"Bearer {self._credentials.tokens[user]}", "Content-Type": content_type}
        try:
            reply = self._pool.request(method, path, body=body, headers=headers)
        except urllib3.exceptions.HTTPError as error:
            raise OSError(f"{method} {path}: {error}") from None
        if reply.status >= 300:
            raise Refused(f"{method} {path}", reply)
        return reply.data

    def client_certificate(self, subject):
        """Return a PEM certificate and key that the API server accepts as `subject`, such as "CN=name,O=group"."""
        return self._credentials.client_certificate(subject)

    def _bring_up(self):
        program("etcd")  # A first install is slow, so it comes before the ports are chosen.
        port, *etcd_ports = free_ports(3)
        self._admit_clients(Credentials(self._workspace), port)
        self._start_components(self._workspace.spawn, "127.0.0.1", port, etcd_ports)
        self._await_controllers()

    def _admit_clients(self, credentials, port):
        self._credentials = credentials
        self.server = f"https://127.0.0.1:{port}"
        self.ca_file = credentials.ca_file
        self.serving_cert, self.serving_key = credentials.serving_cert, credentials.serving_key
        self.token, self.admin_token = credentials.tokens[AUDITED_USER], credentials.tokens[ADMIN]
        self.kubeconfig = credentials.kubeconfig(AUDITED_USER, AUDITED_USER, self.server)
        self.admin_kubeconfig = credentials.kubeconfig(ADMIN, ADMIN, self.server)
        self.audit = Audit(self.folder / "audit.jsonl", self.request)
        tls = ssl.create_default_context(cafile=self.ca_file)
        retries = urllib3.Retry(3, connect=0, raise_on_status=False)
        self._pool = urllib3.connection_from_url(self.server, ssl_context=tls, maxsize=8, timeout=60, retries=retries)

    def _start_components(self, spawn, address, port, etcd_ports):
        workspace = self._workspace
        workspace.write("audit-policy.json", POLICY)
        spawn("etcd", components.etcd(*etcd_ports))
        workspace.wait_for("etcd", lambda: "serving client traffic" in workspace.log("etcd"))
        spawn("kube-apiserver", components.api_server(address, port, etcd_ports[0]))
        workspace.wait_for("the API server", lambda: self.request("/readyz"))

        def kubeconfig(name):
            return self._credentials.kubeconfig(name, f"system:{name}", f"https://{address}:{port}")

        manager = components.controller_manager(kubeconfig("kube-controller-manager"), self._claim_sync_period)
        spawn("kube-controller-manager", manager)
        spawn("kube-scheduler", components.scheduler(kubeconfig("kube-scheduler")))

    def _await_controllers(self):
        account = "/api/v1/namespaces/default/serviceaccounts/default"
        self._workspace.wait_for("the controllers", lambda: self.request(account))


def free_ports(count):
    """Choose below the kernel's own range, where no outgoing connection can take a port before its server starts."""
    ports = set()
    while len(ports) < count:
        port = random.SystemRandom().randrange(10000, 32768)
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        ports.add(port)
    return list(ports)
