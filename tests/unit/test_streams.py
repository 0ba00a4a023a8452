"""A port-forward takes the same proxies as a request and is kept alive while idle. No wait for a command is endless."""

import base64
import contextlib
import hashlib
import http.client
import itertools
import socket
import threading
from types import SimpleNamespace

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client import pod_exec, portforward
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.connection import resolve_access
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.http import Client
from websocket import ABNF
from websocket._abnf import frame_buffer

from tests.harness.cluster.pki import Authority
from tests.harness.forward_proxies import ForwardProxies, LoopbackServer, serving_tls


def frame(opcode, data):
    """Final, and with no mask, as a server sends it."""
    return ABNF(1, 0, 0, 0, opcode, 0, data).format()


def upgrade(sock, reader):
    """Agrees to the WebSocket, and returns the request's headers."""
    reader.readline()
    headers = http.client.parse_headers(reader)
    key = f"{headers['Sec-WebSocket-Key']}258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
    sock.sendall(
        b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        b"Sec-WebSocket-Protocol: %s\r\nSec-WebSocket-Accept: %s\r\n\r\n"
        % (headers["Sec-WebSocket-Protocol"].encode(), base64.b64encode(hashlib.sha1(key.encode()).digest()))
    )
    return headers


class SlowPod:
    """It sends back what it got, in many small frames at once, but only after two pings."""

    def __init__(self, before_the_answer):
        self.before_the_answer, self.headers = before_the_answer, None

    def serve(self, sock):
        with sock.makefile("rb") as reader:
            self.headers = upgrade(sock, reader)
            sock.sendall(frame(ABNF.OPCODE_BINARY, b"\0P\0") + frame(ABNF.OPCODE_BINARY, b"\1P\0"))
            frames, got, pings = frame_buffer(lambda count: reader.read(count) or hang_up(), True), b"", 0
            while pings < 2:
                received = frames.recv_frame()
                if received.opcode == ABNF.OPCODE_PING:
                    sock.sendall(frame(ABNF.OPCODE_PONG, received.data))
                    pings += got.endswith(b".")
                else:
                    got += received.data[1:]
            self.before_the_answer()
            pieces = (got[start : start + 500] for start in range(0, len(got), 500))
            sock.sendall(b"".join(frame(ABNF.OPCODE_BINARY, b"\0" + piece) for piece in pieces))
            reader.read()


def hang_up():
    raise ConnectionResetError


@pytest.mark.parametrize("kind", ["", "http", "https", "socks5"])
def test_a_slow_answer_comes_through_each_kind_of_proxy(kind, tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", {})
    monkeypatch.setattr(portforward, "_PING_SECONDS", 0.02)
    # From then on nothing wakes the relay, so it must see for itself what a layer of TLS still holds.
    pod = SlowPod(lambda: monkeypatch.setattr(portforward, "_PING_SECONDS", 600))
    authority, sent = Authority("the cluster"), b"0123456789" * 10_000 + b"."
    (tmp_path / "ca.crt").write_text(authority.cert_pem)
    tls = serving_tls(tmp_path, authority)
    with ForwardProxies(tls) as proxies, LoopbackServer("https", pod.serve, tls) as server:
        options = {"host": server.url, "ca_cert": tmp_path / "ca.crt", "api_key": "token", "impersonate_user": "Иван"}
        access = resolve_access({**options, "proxy": kind and getattr(proxies, kind).url}, print, print)
        cluster = SimpleNamespace(client=Client(access, print), path=lambda _pod: "/api/v1/namespaces/a/pods/b")
        with (
            portforward.PortForward(cluster, lambda: "b", 80) as forward,
            socket.create_connection(("127.0.0.1", forward.port), 10) as local,
            local.makefile("rb") as answer,
        ):
            local.sendall(sent)
            assert answer.read(len(sent)) == sent, forward.failure
    assert [each[0] for each in proxies.asked] == ([kind] if kind else [])
    assert pod.headers["Authorization"] == "Bearer token"
    assert pod.headers["Impersonate-User"].encode("latin-1").decode() == "Иван"


@contextlib.contextmanager
def never_ending(monkeypatch, last_words, answers_pings):
    """A cluster whose command says its last words once it has some input, and whose end is never reported."""
    monkeypatch.setattr("os.environ", {})
    monkeypatch.setattr(pod_exec, "_STALL_SECONDS", 3)
    monkeypatch.setattr(pod_exec, "_SILENCE_SECONDS", 3)
    done = threading.Event()

    def serve(sock):
        with sock.makefile("rb") as reader:
            upgrade(sock, reader)
            frames = frame_buffer(lambda count: reader.read(count) or hang_up(), True)
            frames.recv_frame()
            if not answers_pings:
                reader.peek(1)  # The next send is under way.
            sock.sendall(frame(ABNF.OPCODE_BINARY, b"\2" + last_words.encode()))
            while answers_pings:
                if frames.recv_frame().opcode == ABNF.OPCODE_PING:
                    sock.sendall(frame(ABNF.OPCODE_PONG, b""))
            done.wait()

    with LoopbackServer("http", serve) as server, contextlib.ExitStack() as stack:
        stack.callback(done.set)
        client = Client(resolve_access({"host": server.url}, print, print), print)
        client.request_seconds = 1.5
        yield SimpleNamespace(client=client, path=lambda _pod: "/api/v1/namespaces/a/pods/b")


@pytest.mark.parametrize(
    ("chunks", "more_words", "answers_pings", "complaint"),
    [
        (itertools.repeat(bytes(1 << 15)), "", False, "taken no input for 3 s\nno room$"),
        ([b"a", bytes(1 << 26)], "", False, "taken no input for 3 s\nno room$"),
        (itertools.repeat(b"a"), pod_exec._HAS_ENDED, True, "nor printed anything for 1.5 s\nno room$"),
        ([b"a"], pod_exec._HAS_ENDED, True, "nor printed anything for 1.5 s\nno room$"),
        ([b"a"], "", True, "nor printed anything for 3 s\nno room$"),
        ([b"a"], "", False, "The connection to tar in b failed: .*timed out"),
    ],
    ids=["stalled", "stalled in one send", "exited midway", "exited at the end", "hung", "cut off"],
)
def test_input_for_a_command_whose_end_is_never_reported(chunks, more_words, answers_pings, complaint, monkeypatch):
    words = f"no room{more_words}"
    with never_ending(monkeypatch, words, answers_pings) as cluster, pytest.raises(Failure, match=complaint):
        pod_exec.write_to_pod(cluster, "b", "main", ["tar"], chunks)


def test_output_of_a_command_that_hangs(monkeypatch):
    with never_ending(monkeypatch, "", True) as cluster, pytest.raises(Failure, match="printed anything for 3 s"):
        list(pod_exec.read_from_pod(cluster, "b", "main", ["tar"]))
