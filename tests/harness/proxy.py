"""A loopback proxy in front of the real API server, which misbehaves when a test says so."""

import contextlib
import gzip
import http.client
import json
import select
import ssl
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

# What `fault` can return besides None, which forwards, and a (status, message) pair.
DROP_BEFORE, DROP_AFTER, STALL = "drop before", "drop after", "stall"
NOT_FOUND_PAGE = "a proxy's own 404"
_LARGER_THAN_A_TLS_RECORD = 1 << 16


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def writes(self):
        return self.method != "GET" and "dryRun" not in self.path


class FaultProxy:
    def __init__(self, cluster, folder, serving_pair=None):
        self.fault = lambda request: None
        # Called between the server's answer and the client's getting it, and for each piece of a stream.
        self.answered = lambda request: None
        self.requests = []
        # The size of each forwarded answer, once it is decompressed.
        self.answer_sizes = []
        self._cluster, self._closing = cluster, threading.Event()
        self._upstream_tls = ssl.create_default_context(cafile=cluster.ca_file)
        self._upstream_tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*(serving_pair or (cluster.serving_cert, cluster.serving_key)))
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        self.server = f"https://127.0.0.1:{self._server.server_port}"
        self.kubeconfig = write_kubeconfig(folder / "proxy.kubeconfig", cluster, {"server": self.server})

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def upstream(self):
        return http.client.HTTPSConnection(urlsplit(self._cluster.server).netloc, context=self._upstream_tls)

    def answer(self, request, upstream, client):
        """A status, headers and a body, or None to hang up."""
        self.requests.append(request)
        fault = self.fault(request)
        if isinstance(fault, tuple):
            status = {"kind": "Status", "status": "Failure", "code": fault[0], "message": fault[1]}
            return fault[0], [("Content-Type", "application/json"), *fault[2:]], json.dumps(status).encode()
        if fault == NOT_FOUND_PAGE:
            return 404, [("Content-Type", "text/html")], b"<h1>Not Found</h1>"
        if fault == STALL:
            self._closing.wait(60)
        if fault in (STALL, DROP_BEFORE):
            return None
        upstream.request(request.method, request.path, request.body or None, request.headers)
        if "Upgrade" in request.headers:
            return None if fault == DROP_AFTER else self._relay(request, client, upstream.sock)
        reply = upstream.getresponse()
        body = reply.read()
        self.answered(request)
        self.answer_sizes.append(len(gzip.decompress(body) if reply.getheader("Content-Encoding") == "gzip" else body))
        headers = [pair for pair in reply.getheaders() if pair[0] not in ("Content-Length", "Transfer-Encoding")]
        return None if fault == DROP_AFTER else (reply.status, headers, body)

    def _relay(self, request, client, server):
        """An exec or a port-forward, until either side hangs up."""
        other = {client: server, server: client}
        while True:
            for source in select.select(list(other), [], [])[0]:
                # A read can find only a message of TLS's own, and must not wait for more then.
                source.setblocking(False)
                try:
                    piece = source.recv(_LARGER_THAN_A_TLS_RECORD)
                except ssl.SSLWantReadError:
                    continue
                finally:
                    source.setblocking(True)
                if not piece:
                    return
                self.answered(request)
                other[source].sendall(piece)


def write_kubeconfig(path, cluster, server=None, user=None):
    """A kubeconfig for the audited user, with some of its cluster's keys, or all of its user's, replaced."""
    entry = {"server": cluster.server, "certificate-authority": str(cluster.ca_file), **(server or {})}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "kube-public"}}],
        "clusters": [{"name": "test", "cluster": entry}],
        "users": [{"name": "test", "user": user or {"token": cluster.token}}],
    }
    path.write_text(json.dumps(config))
    return path


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        """A client that is killed or times out leaves a broken connection, as it should."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        """Each client's connection has one of its own to the server."""
        with contextlib.closing(self.server.proxy.upstream()) as self._upstream:
            super().handle()

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, dict(self.headers), body)
        answer = self.server.proxy.answer(request, self._upstream, self.connection)
        if answer is None:
            self.close_connection = True
            return
        status, headers, content = answer
        self.send_response_only(status)
        for name, value in (*headers, ("Content-Length", len(content))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve
