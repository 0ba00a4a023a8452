"""The real registry for what it can show, and a scripted server for tokens, TLS, proxies and odd answers."""

import base64
import hashlib
import json
import os
import socket
import ssl
import threading
import traceback
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.images import registry_http
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.images.registry import Unanswered, image_user
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.images.registry_logins import Login, logins_for
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.images.registry_names import (
    is_insecure_registry,
    parse_reference,
)

from tests.harness.cluster.debian_packages import write_launcher
from tests.harness.cluster.pki import Authority
from tests.harness.programs.registry import LOGIN, running_registry

CANARY = "canary-7f3a"
AUTH = base64.b64encode(f"me:{CANARY}".encode()).decode()
TAG = "/v2/app/manifests/1"
REMOTE = "registry.test"
ABSENT = (404, {}, {"errors": [{"code": "MANIFEST_UNKNOWN"}]})


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry")) as running:
        yield running


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry"), login=True) as running:
        running.push_image("team/app", "1", user="5")
        yield running


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """None of the user's logins or proxies, and REMOTE is a name for loopback. No other name resolves."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name in ("REGISTRY_AUTH_FILE", "DOCKER_CONFIG", "XDG_CONFIG_HOME"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "run"))
    resolve = socket.getaddrinfo

    def on_loopback(host, *arguments):
        if host not in (REMOTE, "127.0.0.1"):
            raise socket.gaierror
        return resolve("127.0.0.1", *arguments)

    monkeypatch.setattr(socket, "getaddrinfo", on_loopback)
    return tmp_path


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def encoded(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


class Server(ThreadingHTTPServer):
    """`answers` maps a path to (status, headers, body). With a `challenge`, only `accepted` gets past it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address, self.remote = (f"{host}:{self.server_port}" for host in ("127.0.0.1", REMOTE))
        self.answers, self.requests = {}, []
        self.challenge = self.accepted = None

    def store(self, kind, document):
        digest = "sha256:" + hashlib.sha256(encoded(document)).hexdigest()
        self.answers[f"/v2/app/{kind}/{digest}"] = (200, {}, document)
        return {"digest": digest}

    def manifest(self, user):
        config = self.store("blobs", {"config": {"User": user}})
        return {"config": config | {"mediaType": "application/vnd.docker.container.image.v1+json"}}

    def entry(self, platform, user):
        system, architecture = platform.split("/")
        return self.store("manifests", self.manifest(user)) | {"platform": {"os": system, "architecture": architecture}}

    def tag(self, document):
        self.answers[TAG] = (200, {}, document)
        return f"{self.address}/app:1"

    def blob_path(self):
        return next(path for path in self.answers if "/blobs/" in path)

    def authorizations(self):
        return {request.headers["Authorization"] for request in self.requests}

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""


class Handler(BaseHTTPRequestHandler):
    def handle(self):
        # A greeting in TLS need not hold the line's end that a plain server waits for.
        if isinstance(self.connection, ssl.SSLSocket) or self.connection.recv(1, socket.MSG_PEEK) != b"\x16":
            super().handle()

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        self.fields = parse_qs(url.query or self.rfile.read(int(self.headers["Content-Length"] or 0)).decode())
        server.requests.append(self)
        status, headers, body = server.answers.get(url.path, ABSENT)
        if server.challenge and self.headers["Authorization"] != server.accepted:
            status, headers, body = 401, {"WWW-Authenticate": server.challenge}, b""
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(encoded(body))

    do_POST = do_CONNECT = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve(tmp_path):
    def start(authority=None):
        server = stack.enter_context(Server())
        if authority:
            write(tmp_path / "server.pem", "".join(authority.issue("CN=registry", [REMOTE])))
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tmp_path / "server.pem")
            server.socket = stack.enter_context(context.wrap_socket(server.socket, server_side=True))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start


@pytest.fixture
def server(serve):
    return serve()


def unanswered(reference, match, insecure=()):
    with pytest.raises(Unanswered, match=match) as caught:
        image_user(reference, insecure)
    shown = "".join(traceback.format_exception(caught.value))
    assert reference in shown
    assert CANARY not in shown
    assert AUTH not in shown


@pytest.mark.parametrize("user", ["", "node", "1000:1000"])
def test_the_user_is_read_by_tag_and_by_digest_and_nothing_is_written(public, user):
    digest = public.push_image("team/app", "1", user=user)
    writes = public.writes()
    for version in (":1", f"@{digest}", f":moved@{digest}"):
        assert image_user(f"{public.address}/team/app{version}", []) == user
    assert public.writes() == writes


def test_an_absent_tag_digest_or_repository_is_none(public):
    public.push_image("present", "1")
    for name in ("present:2", f"present@sha256:{'0' * 64}", "absent:1"):
        assert image_user(f"{public.address}/{name}", []) is None


@pytest.mark.parametrize(
    ("file", "variable", "value"),
    [
        (".docker/config.json", None, None),
        ("run/containers/auth.json", None, None),
        (".config/containers/auth.json", None, None),
        ("other/config.json", "DOCKER_CONFIG", "other"),
        ("other/logins", "REGISTRY_AUTH_FILE", "other/logins"),
    ],
)
def test_a_login_is_found_where_the_builders_keep_it(private, home, monkeypatch, file, variable, value):
    unanswered(f"{private.address}/team/app:1", "docker login")
    if variable:
        monkeypatch.setenv(variable, str(home / value))
    (home / file).parent.mkdir(parents=True)
    private.write_authfile(home / file)
    assert image_user(f"{private.address}/team/app:1", []) == "5"
    assert image_user(f"{private.address}/team/app:2", []) is None


def test_a_stale_or_broken_login_does_not_hide_a_good_one(private, home):
    write(home / "run/containers/auth.json", {"auths": {private.address: {"auth": AUTH}}})
    write(home / ".config/containers/auth.json", "{")
    unanswered(f"{private.address}/team/app:1", r"refused access \(401\)")
    (home / ".docker").mkdir()
    private.write_authfile(home / ".docker/config.json")
    assert image_user(f"{private.address}/team/app:1", []) == "5"


@pytest.mark.parametrize("setting", ["credsStore", "credHelpers"])
def test_a_credential_helper_is_asked(private, home, monkeypatch, setting):
    answer = json.dumps(dict(zip(("Username", "Secret"), LOGIN.split(":"), strict=True)))
    script = f"[ \"$0 $(cat)\" = 'get {private.address}' ] && echo '{answer}'"
    write_launcher(home / "docker-credential-vault", ["sh", "-c", script])
    monkeypatch.setenv("PATH", str(home), prepend=os.pathsep)
    chosen = "vault" if setting == "credsStore" else {private.address: "vault"}
    write(home / ".docker/config.json", {"credsStore": "missing", setting: chosen})
    assert image_user(f"{private.address}/team/app:1", []) == "5"


@pytest.mark.parametrize(
    ("key", "reference", "applies"),
    [
        ("https://index.docker.io/v1/", "team/app", True),
        ("docker.io", "app", True),
        ("https://r.test", "r.test/app", True),
        ("r.test/team", "r.test/team/app", True),
        ("r.test/team", "r.test/teams/app", False),
        ("r.test", "r.test:5000/app", False),
        ("r.test", "other.r.test/app", False),
    ],
)
def test_a_login_applies_only_to_its_own_registry(home, key, reference, applies):
    write(home / ".docker/config.json", {"auths": {key: {"auth": AUTH}}})
    assert list(logins_for(parse_reference(reference))) == [Login("me", CANARY)] * applies


@pytest.mark.parametrize(
    ("reference", "full", "host"),
    [
        ("app", "docker.io/library/app:latest", "registry-1.docker.io"),
        ("team/app:1", "docker.io/team/app:1", "registry-1.docker.io"),
        ("index.docker.io/app:1", "docker.io/library/app:1", "registry-1.docker.io"),
        ("localhost/app:1", "localhost/app:1", "localhost"),
        ("[::1]:5000/a/b:1", "[::1]:5000/a/b:1", "[::1]:5000"),
    ],
)
def test_names_mean_what_they_mean_to_docker(reference, full, host):
    image = parse_reference(reference)
    assert (str(image), image.server) == (full, host)


@pytest.mark.parametrize("reference", ["", "r.test//a:1", "r.test/App", "https://r.test/a", f"me:{CANARY}@r.test/a"])
def test_a_malformed_reference_is_refused_without_its_login(reference):
    with pytest.raises(Failure, match="is not an image reference") as caught:
        image_user(reference, [])
    assert CANARY not in str(caught.value)


def test_only_listed_and_loopback_registries_are_insecure():
    insecure = ["r.test:5000", "localhost:1", "127.0.0.9", "[::1]:5000"]
    secure = ["r.test", "r.test:5001", "localhost.test", "127.0.0.1.test", "team"]
    assert [host for host in insecure + secure if is_insecure_registry(host, ["r.test:5000"])] == insecure


def test_an_index_is_judged_by_the_platforms_that_nodes_run(server):
    attestation = server.entry("linux/amd64", "") | {"annotations": {"vnd.docker.reference.type": "attestation"}}
    others = [attestation, *(server.entry(name, "x") for name in ("unknown/unknown", "windows/amd64", "linux/s390x"))]
    amd64 = server.entry("linux/amd64", "7")
    assert image_user(server.tag({"manifests": [*others, amd64, server.entry("linux/arm64", "7")]}), []) == "7"
    unanswered(server.tag({"manifests": [amd64, server.entry("linux/arm64", "")]}), "different users: '', '7'")
    unanswered(server.tag({"manifests": others}), "no image for linux/amd64")


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        ((404, {}, b"<h1>Not Found</h1>"), "status 404"),
        ((404, {}, {"errors": [{"code": "UNSUPPORTED"}]}), "status 404"),
        ((403, {}, ABSENT[2]), "refused access"),
        ((429, {}, b""), "status 429"),
        ((503, {}, CANARY.encode()), "status 503"),
        ((200, {}, b"<h1>Welcome</h1>"), "not a container image"),
        ((200, {}, {"manifests": [3]}), "not a container image"),
        ((200, {}, {"config": {"mediaType": "application/vnd.cncf.helm.config.v1+json"}}), "not a container image"),
        ((200, {}, {"manifests": [{"digest": "../../other"}]}), "not a digest"),
        ((200, {}, {"manifests": [{"digest": f"sha256:{'0' * 64}"}]}), "status 404"),
        ((200, {}, b" " * (9 << 20)), "too large"),
        ((307, {"Location": f"{TAG}?{CANARY}"}, b""), "status 307"),
        ((307, {"Location": f"ftp://127.0.0.1/{CANARY}"}, b""), "not an HTTP URL"),
    ],
)
def test_anything_but_a_definite_answer_is_unanswered(server, answer, problem):
    server.answers[TAG] = answer
    unanswered(f"{server.address}/app:1", problem)


def test_a_config_with_another_digest_is_not_believed(server):
    reference = server.tag(server.manifest("7"))
    server.answers[server.blob_path()] = (200, {}, {"config": {"User": "0"}})
    unanswered(reference, "another digest")


def test_a_registry_that_is_down_or_silent_is_unanswered(monkeypatch):
    monkeypatch.setattr(registry_http, "_TIMEOUT", 0.1)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        reference = f"127.0.0.1:{port.getsockname()[1]}/app:1"
        unanswered(reference, "does not take connections")
        port.listen()
        unanswered(reference, "did not answer in time")
    unanswered("unknown.test/app:1", "does not resolve")


@pytest.fixture
def tokens(serve, server):
    """The token service of `server`, whose image has the user 7."""
    service = serve()
    service.answers["/token"] = (200, {}, {"token": f"t-{CANARY}"})
    server.tag(server.manifest("7"))
    server.challenge = f'Bearer realm="http://{service.address}/token",service="a,b",scope="repository:app:pull,push"'
    server.accepted = f"Bearer t-{CANARY}"
    return service


@pytest.mark.parametrize(
    ("stored", "authorization", "refresh"),
    [({}, None, None), ({"auth": AUTH}, f"Basic {AUTH}", None), ({"identitytoken": CANARY}, None, [CANARY])],
)
def test_one_token_is_fetched_for_pulling_only(server, tokens, home, stored, authorization, refresh):
    write(home / ".docker/config.json", {"auths": {server.address: stored}})
    assert image_user(f"{server.address}/app:1", []) == "7"
    (request,) = tokens.requests
    assert (request.fields["service"], request.fields["scope"]) == (["a,b"], ["repository:app:pull"])
    assert (request.headers["Authorization"], request.fields.get("refresh_token")) == (authorization, refresh)
    assert request.command == ("POST" if refresh else "GET")


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (ABSENT, "answered 404 with no token"),
        ((401, {}, b""), "docker login"),
        ((200, {}, {"access_token": f"other-{CANARY}"}), "docker login"),
        ((200, {}, {"token": f"{CANARY}\n"}), "no token"),
    ],
)
def test_a_token_service_that_fails_never_means_absent(server, tokens, home, answer, problem):
    write(home / ".docker/config.json", {"auths": {server.address: {"auth": AUTH}}})
    tokens.answers["/token"] = answer
    unanswered(f"{server.address}/app:1", problem)


def test_a_redirect_is_followed_and_the_login_stays_with_the_registry(serve, server, home):
    write(home / ".docker/config.json", {"auths": {server.address: {"auth": AUTH}}})
    server.challenge, server.accepted = 'Basic realm="test"', f"Basic {AUTH}"
    reference, storage = server.tag(server.manifest("7")), serve()
    storage.answers["/blob"] = server.answers[server.blob_path()]
    server.answers[server.blob_path()] = (307, {"Location": "/moved"}, b"")
    server.answers["/moved"] = (302, {"Location": f"http://{storage.address}/blob?signature={CANARY}"}, b"")
    assert image_user(reference, []) == "7"
    storage.challenge, storage.accepted = f'Bearer realm="http://{storage.address}/token"', "nothing"
    unanswered(reference, "refused access")
    assert storage.authorizations() == {None}


def test_only_the_registry_itself_can_say_that_an_image_is_absent(serve, server):
    server.answers[TAG] = (307, {"Location": f"http://{serve().address}/elsewhere"}, b"")
    unanswered(f"{server.address}/app:1", "status 404")


@pytest.mark.parametrize("folder", [".config/containers", ".docker"])
def test_tls_needs_a_known_ca_or_a_listing(serve, home, folder, recwarn):
    authority = Authority("private")
    server = serve(authority)
    server.tag(server.manifest("7"))
    reference = f"{server.remote}/app:1"
    unanswered(reference, "not trusted.*jr2_insecure_registries")
    assert image_user(reference, [server.remote]) == "7"
    assert not [warning for warning in recwarn if "Unverified" in str(warning.message)]
    write(home / folder / "certs.d" / server.remote / "ca.crt", authority.cert_pem)
    assert image_user(reference, []) == "7"


def test_plain_http_needs_a_listing(server):
    server.tag(server.manifest("7"))
    unanswered(f"{server.remote}/app:1", server.remote)
    assert server.requests == []
    assert image_user(f"{server.remote}/app:1", [server.remote]) == "7"


def test_a_secure_registry_cannot_send_its_login_over_plain_http(serve, home):
    authority = Authority("private")
    server, tokens = serve(authority), serve()
    write(home / ".docker/certs.d" / server.remote / "ca.crt", authority.cert_pem)
    write(home / ".docker/config.json", {"auths": {server.remote: {"auth": AUTH}}})
    server.challenge, server.accepted = f'Bearer realm="http://{tokens.remote}/token"', "nothing"
    unanswered(f"{server.remote}/app:1", "without TLS")
    assert tokens.requests == []


def test_the_proxy_is_used_except_for_loopback_and_no_proxy(serve, server, monkeypatch):
    proxy = serve()
    server.tag(server.manifest("direct"))
    proxy.tag(proxy.manifest("proxied"))
    for name in ("https_proxy", "HTTP_PROXY"):
        monkeypatch.setenv(name, f"http://me:{CANARY}@{proxy.address}")
    reference = f"{server.remote}/app:1"
    unanswered(reference, "the proxy did not connect")
    assert image_user(reference, [server.remote]) == "proxied"
    assert {request.headers["Proxy-Authorization"] for request in proxy.requests} == {f"Basic {AUTH}"}
    assert image_user(f"{server.address}/app:1", []) == "direct"
    for exempt, route in {"other, .test": "direct", server.remote: "direct", "istry.test": "proxied"}.items():
        monkeypatch.setenv("NO_PROXY", exempt)
        assert image_user(reference, [server.remote]) == route
