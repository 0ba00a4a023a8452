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

SUCCESS = b'\3{"status": "Success"}'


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


@pytest.fixture
def pod_that(monkeypatch):
    """`pod_that(behave)` is where to run a command. `behave` plays the server once the stream is open."""
    monkeypatch.setattr("os.environ", {})
    monkeypatch.setattr(pod_exec, "_STALL_SECONDS", 2)
    monkeypatch.setattr(pod_exec, "_SILENCE_SECONDS", 6)
    done = threading.Event()

    def start(behave, request_seconds=1.5):
        def serve(sock):
            with sock.makefile("rb") as reader:
                upgrade(sock, reader)
                frames = frame_buffer(lambda count: reader.read(count) or hang_up(), True)

                def say(data, opcode=ABNF.OPCODE_BINARY):
                    sock.sendall(frame(opcode, data))

                behave(SimpleNamespace(listen=frames.recv_frame, peek=reader.peek, say=say))
                done.wait()

        server = stack.enter_context(LoopbackServer("http", serve))
        client = Client(resolve_access({"host": server.url}, print, print), print)
        client.request_seconds = request_seconds
        return SimpleNamespace(client=client, path=lambda _pod: "/api/v1/namespaces/a/pods/b"), "b", "main", ["tar"]

    with contextlib.ExitStack() as stack:
        yield start
        done.set()


def go_on():
    pass


def stopping_on(event):
    def check():
        if event.is_set():
            raise Failure("This run must stop.")

    return check


def stalls(pod):
    pod.listen()
    pod.peek(1)  # The next send is under way.
    pod.say(b"\2no room")


def hangs(pod, more_words=""):
    pod.say(f"\2no room{more_words}".encode())
    while True:
        if pod.listen().opcode == ABNF.OPCODE_PING:
            pod.say(b"", ABNF.OPCODE_PONG)


def exits_unreported(pod):
    hangs(pod, pod_exec._HAS_ENDED)


@pytest.mark.parametrize(
    ("chunks", "behave", "complaint"),
    [
        (itertools.repeat(bytes(1 << 15)), stalls, "taken no input for 2 s"),
        ([b"a", bytes(1 << 26)], stalls, "taken no input for 2 s"),
        (itertools.repeat(b"a"), exits_unreported, "nor printed anything for 1.5 s"),
        ([], exits_unreported, "nor printed anything for 1.5 s"),
        ([b"a"], hangs, "nor printed anything for 6 s"),
    ],
    ids=["stalled", "stalled in one send", "exited midway", "exited at the end", "hung"],
)
def test_input_for_a_command_whose_end_is_never_reported(pod_that, chunks, behave, complaint):
    with pytest.raises(Failure, match=f"^tar in b failed: it has .*{complaint}\nno room$"):
        pod_exec.write_to_pod(*pod_that(behave), chunks, go_on)


def test_output_from_a_server_that_answers_no_ping(pod_that):
    with pytest.raises(Failure, match=r"The connection to tar in b failed: .*timed out"):
        list(pod_exec.read_from_pod(*pod_that(lambda _pod: None), go_on))


def test_a_server_that_answers_pings_is_not_blamed_for_a_silent_command(pod_that):
    with pytest.raises(Failure, match=r"^tar in b failed: .*nor printed anything for 6 s"):
        list(pod_exec.read_from_pod(*pod_that(hangs), go_on))


def test_a_command_may_be_slow_to_read_the_last_of_its_input(pod_that):
    def answers_no_ping(pod):
        pings = 0
        while pings < 2:
            pings += pod.listen().opcode == ABNF.OPCODE_PING
        pod.say(b"\1done")
        pod.say(SUCCESS)

    assert pod_exec.write_to_pod(*pod_that(answers_no_ping), [b"a"], go_on) == "done"


def test_no_command_starts_once_the_lock_is_lost(pod_that):
    started, is_lost = threading.Event(), threading.Event()
    place = pod_that(lambda _pod: None)
    place[0].path = lambda _pod: started.set() or "/api/v1/namespaces/a/pods/b"
    is_lost.set()
    with pytest.raises(Failure, match=r"^This run must stop"):
        pod_exec.write_to_pod(*place, [], stopping_on(is_lost))
    assert not started.is_set()


def test_nothing_more_is_sent_once_the_lock_is_lost(pod_that):
    heard, is_lost, hung_up = [], threading.Event(), threading.Event()

    def listens(pod):
        with contextlib.suppress(ConnectionResetError):
            while True:
                heard.append(pod.listen().data)
        hung_up.set()

    def chunks():
        yield b"rows"
        is_lost.set()
        yield b"COMMIT;"

    with pytest.raises(Failure, match=r"^This run must stop"):
        pod_exec.write_to_pod(*pod_that(listens), chunks(), stopping_on(is_lost))
    assert hung_up.wait(30)
    assert heard == [b"\0rows"]


@pytest.mark.parametrize("with_input", [False, True])
def test_the_wait_for_a_silent_command_ends_with_the_playbook(pod_that, with_input):
    has_ended = threading.Event()

    def is_silent(pod):
        while pod.listen().opcode != ABNF.OPCODE_PING:
            pass
        has_ended.set()
        pod.say(b"", ABNF.OPCODE_PONG)
        hangs(pod)

    place, check = pod_that(is_silent), stopping_on(has_ended)
    with pytest.raises(Failure, match=r"^This run must stop"):
        list(pod_exec.write_to_pod(*place, [b"a"], check) if with_input else pod_exec.read_from_pod(*place, check))


def test_only_the_commands_own_silence_counts_against_it(pod_that, monkeypatch):
    """Neither its whole time does, nor the time that its reader takes."""
    monkeypatch.setattr(pod_exec, "time", clock := SimpleNamespace(monotonic=lambda: clock.now, now=0))
    receive = pod_exec._Command._receive

    def slowly(command):
        clock.now += 4
        return receive(command)

    def talks(pod):
        for data in (b"\2working", b"\2working", b"\1a", b"\1b", SUCCESS):
            pod.say(data)

    monkeypatch.setattr(pod_exec._Command, "_receive", slowly)
    got = b""
    for data in pod_exec.read_from_pod(*pod_that(talks, request_seconds=60), go_on):
        got, clock.now = got + data, clock.now + 100
    assert got == b"ab"
