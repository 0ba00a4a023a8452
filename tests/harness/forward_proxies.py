"""Loopback proxies of the three kinds that kubectl can use. Whatever host is asked for, they lead to 127.0.0.1."""

import base64
import contextlib
import http.client
import select
import socket
import socketserver
import ssl
import threading
from urllib.parse import urlsplit

# A proxy refuses this login, and takes any other.
WRONG_LOGIN = "me:wrong-canary"


def serving_tls(folder, authority):
    """A server's context with a new certificate for 127.0.0.1."""
    (folder / "pair.pem").write_text("".join(authority.issue("CN=loopback", ["127.0.0.1"])))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "pair.pem")
    return context


class LoopbackServer(socketserver.ThreadingTCPServer):
    """Calls `serve` with each connection."""

    daemon_threads = True

    def __init__(self, scheme, serve, tls=None):
        super().__init__(("127.0.0.1", 0), None)
        self._serve, self._tls = serve, tls
        self.port = self.server_address[1]
        self.url = f"{scheme}://127.0.0.1:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def finish_request(self, request, client_address):
        with contextlib.suppress(OSError):
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._tls.wrap_socket(request, server_side=True) if self._tls else request as sock:
                self._serve(sock)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class ForwardProxies(contextlib.ExitStack):
    def __init__(self, tls):
        super().__init__()
        # (kind of proxy, what it was asked for, login)
        self.asked = []
        self.http = self.enter_context(LoopbackServer("http", lambda sock: self._http("http", sock)))
        self.https = self.enter_context(LoopbackServer("https", lambda sock: self._http("https", sock), tls))
        self.socks5 = self.enter_context(LoopbackServer("socks5", self._socks))

    def _http(self, kind, sock):
        with sock.makefile("rb", buffering=0) as reader:
            method, target, version = reader.readline().decode().split()
            headers = http.client.parse_headers(reader)
        login = base64.b64decode(headers.get("Proxy-Authorization", "").removeprefix("Basic ")).decode()
        destination = urlsplit(f"//{target}" if method == "CONNECT" else target)
        self.asked.append((kind, f"{method} {destination.netloc}", login))
        if version != "HTTP/1.1" or "Host" not in headers:  # As Envoy does.
            sock.sendall(b"HTTP/1.1 426 Upgrade Required\r\nContent-Length: 0\r\n\r\n")
        elif login == WRONG_LOGIN:
            sock.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
        elif method == "CONNECT":
            _join(sock, destination.port, to_client=b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            lines = [f"{method} {destination.path} {version}", *map(": ".join, headers.items()), "", ""]
            _join(sock, destination.port, to_server="\r\n".join(lines).encode())

    def _socks(self, sock):
        def read(count):
            return sock.recv(count, socket.MSG_WAITALL)

        def counted():
            return read(read(1)[0])

        login = ""
        read(1)
        if 2 in counted():
            sock.sendall(b"\5\2")
            read(1)
            login = f"{counted().decode()}:{counted().decode()}"
        if login == WRONG_LOGIN:
            self.asked.append(("socks5", "", login))
            sock.sendall(b"\1\1")
            return
        sock.sendall(b"\1\0" if login else b"\5\0")
        host = socket.inet_ntoa(read(4)) if read(4)[3] == 1 else counted().decode()
        port = int.from_bytes(read(2))
        self.asked.append(("socks5", f"{host}:{port}", login))
        _join(sock, port, to_client=b"\5\0\0\1" + bytes(6))


def _join(client, port, to_client=b"", to_server=b""):
    with socket.create_connection(("127.0.0.1", port)) as server:
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.sendall(to_client)
        server.sendall(to_server)
        peers = {client: server, server: client}
        while data := (source := select.select(list(peers), [], [])[0][0]).recv(1 << 16):
            peers[source].sendall(data)
