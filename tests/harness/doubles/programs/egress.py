"""Connects as Node does in a Harness container: through HTTPS_PROXY, trusting NODE_EXTRA_CA_CERTS."""

import http.client
import os
import socket
import ssl
from urllib.parse import urlsplit

import startup

TIMEOUT_SECONDS = 30


def connect(url):
    if url.scheme == "http":
        return http.client.HTTPConnection(url.hostname, url.port, timeout=TIMEOUT_SECONDS)
    roots = os.environ.get("NODE_EXTRA_CA_CERTS")
    tls = startup.trust(roots) if roots else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    connection = http.client.HTTPSConnection(url.hostname, url.port, context=tls, timeout=TIMEOUT_SECONDS)
    if proxy := os.environ.get("HTTPS_PROXY"):
        tunnel = _tunnel(urlsplit(proxy), url.netloc if url.port else f"{url.netloc}:443")
        connection.sock = tls.wrap_socket(tunnel, server_hostname=url.hostname)
    return connection


def _tunnel(proxy, target):
    # Before Python 3.12, http.client asks for a tunnel in HTTP/1.0, which Envoy refuses.
    tunnel = socket.create_connection((proxy.hostname, proxy.port), TIMEOUT_SECONDS)
    tunnel.sendall(f"CONNECT {target} HTTP/1.1\r\nhost: {target}\r\n\r\n".encode())
    reply = http.client.HTTPResponse(tunnel, method="CONNECT")
    reply.begin()
    if reply.status != 200:
        raise OSError(f"the proxy answered {reply.status} {reply.read().decode(errors='replace').strip()}")
    return tunnel
