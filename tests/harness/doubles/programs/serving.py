"""The doubles' HTTP server. It logs one JSON line for each request but health checks."""

import json
import sys
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer


def log(**fields):
    sys.stdout.write(json.dumps(fields) + "\n")
    sys.stdout.flush()


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        self._body = None
        self.notes = {}
        self.route = f"{self.command} {self.path.partition('?')[0]}"
        status, content = self.server.respond(self) or (404, {"error": "not found"})
        if self.route not in ("GET /healthz", "GET /readyz"):
            log(method=self.command, path=self.path, status=status, **self.notes)
        is_text = isinstance(content, str)
        payload = (content if is_text else json.dumps(content)).encode()
        self.send_response_only(status)
        self.send_header("content-type", "text/plain" if is_text else "application/json")
        self.send_header("content-length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)
        self.body()  # Like Node, answer first and then discard whatever was not read.

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def bearer(self):
        scheme, _, token = self.headers.get("authorization", "").partition(" ")
        return token if scheme == "Bearer" else ""

    def body(self):
        if self._body is None:
            chunked = self.headers.get("transfer-encoding") == "chunked"
            length = int(self.headers.get("content-length", 0))
            self._body = b"".join(self._chunks()) if chunked else self.rfile.read(length)
        return self._body

    def _chunks(self):
        while size := int(self.rfile.readline().partition(b";")[0].strip() or b"0", 16):
            yield self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()


class Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # A client that hangs up is no news.
            super().handle_error(request, client_address)


def serve(respond, port, address="0.0.0.0", tls=None):
    """Serve for ever. `respond(request)` returns a status and a body, or None for a route that it does not have."""
    server = Server((address, port), Request)
    server.respond = respond
    if tls:
        # Each handshake happens in its connection's own thread.
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    log(listening=server.socket.getsockname()[1])
    server.serve_forever()
