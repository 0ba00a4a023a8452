"""A mutating webhook on loopback, which sends images to a mirror as objects are created, and at no other time."""

import base64
import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.harness.cluster.processes import wait_for
from tests.harness.engine.samples import job, webhook

MIRROR = "mirror.example.com/"


def rewrites(value, path=""):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        if key == "image" and not child.startswith(MIRROR):
            yield {"op": "replace", "path": f"{path}/image", "value": MIRROR + child}
        elif key == "storageClassName":
            yield {"op": "replace", "path": f"{path}/{key}", "value": "approved"}
        else:
            yield from rewrites(child, f"{path}/{key}")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        patch = base64.b64encode(json.dumps(list(rewrites(request["object"]["spec"], "/spec"))).encode()).decode()
        review["response"] = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch", "patch": patch}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(cluster, port=0):
    """Yields a `clientConfig`."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.serving_cert, cluster.serving_key)
    with ThreadingHTTPServer(("127.0.0.1", port), _Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield client_config(cluster, server.server_port)
        finally:
            server.shutdown()


def client_config(cluster, port):
    return {"url": f"https://127.0.0.1:{port}/", "caBundle": base64.b64encode(cluster.ca_file.read_bytes()).decode()}


@contextlib.contextmanager
def mirroring(kube, *resources):
    """In the test's namespace, which must exist."""
    here = {"matchLabels": {"kubernetes.io/metadata.name": kube.namespace}}
    with serving(kube.cluster) as client:
        kube.create(
            webhook(kube.namespace, client, "*", (*resources, "jobs"), ["CREATE"], "Mutating", namespaceSelector=here)
        )
        try:
            trial = ("create", "--dry-run=server", "--output=json", "--filename=-")
            wait_for("the webhook", lambda: MIRROR in kube(*trial, input=json.dumps(job("trial"))))
            yield
        finally:
            kube("delete", "mutatingwebhookconfiguration", kube.namespace)
