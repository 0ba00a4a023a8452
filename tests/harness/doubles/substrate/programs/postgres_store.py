"""The API double's records in PostgreSQL, by just enough of its wire protocol: TLS, no password, simple queries."""

import contextlib
import functools
import json
import socket
import ssl
import struct
import threading
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from rpc_server import Refusal


class DatabaseError(Refusal):
    def __init__(self, cause):
        super().__init__("INTERNAL", f"database: {cause}")


@functools.cache
def _roots(path):
    """Like upstream's programs, it reads what it trusts only once."""
    return Path(path).read_text()


class Connection:
    def __init__(self, url):
        address = urlsplit(url)
        options = dict(parse_qsl(address.query))
        plain = socket.create_connection((address.hostname, address.port), timeout=5)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        plain.sendall(struct.pack("!II", 8, 80877103))
        plain.recv(1)
        tls = ssl.create_default_context(cadata=_roots(options["sslrootcert"]))
        tls.load_cert_chain(options["sslcert"], options["sslkey"])
        self._stream = tls.wrap_socket(plain, server_hostname=address.hostname).makefile("rwb")
        self._exchange(
            b"", struct.pack("!I", 3 << 16) + f"user\0{address.username}\0database\0{address.path[1:]}\0\0".encode()
        )

    def query(self, sql):
        """The first column of each row."""
        return self._exchange(b"Q", sql.encode() + b"\0")

    def _exchange(self, tag, payload):
        self._stream.write(tag + struct.pack("!I", len(payload) + 4) + payload)
        self._stream.flush()
        rows, error = [], ""
        while (tag := self._stream.read(1)) not in (b"Z", b""):
            body = self._stream.read(struct.unpack("!I", self._stream.read(4))[0] - 4)
            if tag == b"D":
                rows.append(body[6:].decode())
            elif tag == b"E":
                error = next(part[1:] for part in body.decode().split("\0") if part.startswith("M"))
        if error or not tag:
            raise OSError(error or "the connection was closed")
        self._stream.read(5)
        return rows


class PostgresStore:
    def __init__(self, url, schema):
        self._url, self._schema, self._connection = url, schema, None
        self._mutex = threading.Lock()

    @contextlib.contextmanager
    def transaction(self):
        with self._mutex:
            self.query(f"BEGIN; SET LOCAL search_path = {self._schema}; SELECT pg_advisory_xact_lock(1)")
            try:
                yield
            except BaseException:
                if self._connection:
                    self.query("ROLLBACK")
                raise
            self.query("COMMIT")

    def query(self, sql):
        try:
            self._connection = self._connection or Connection(self._url)
            return self._connection.query(sql)
        except OSError as error:
            self._connection = None
            raise DatabaseError(error) from None

    def get(self, kind, key):
        return next(map(json.loads, self.query(f"SELECT body FROM records WHERE {_at(kind, key)}")), None)

    def list(self, kind):
        return list(map(json.loads, self.query(f"SELECT body FROM records WHERE kind = '{kind}' ORDER BY key")))

    def put(self, kind, key, record):
        self.delete(kind, key)
        self.query(f"INSERT INTO records (kind, key, body) VALUES ('{kind}', $q${key}$q$, $q${json.dumps(record)}$q$)")

    def delete(self, kind, key):
        self.query(f"DELETE FROM records WHERE {_at(kind, key)}")


def _at(kind, key):
    return f"kind = '{kind}' AND key = $q${key}$q$"
