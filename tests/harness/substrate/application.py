"""A test application that owns the actors, and suspends one when `examples/substrate/drain.yml` asks it to."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


@contextlib.contextmanager
def application(site):
    """Yields the variables that connect it, and the list of the actors that it has suspended."""
    suspended = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            name = self.path.split("/")[3]
            site.suspend(name)
            suspended.append(name)
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield {"substrate_drain_tasks": "examples/substrate/drain.yml", "application_url": url}, suspended
        finally:
            server.shutdown()
