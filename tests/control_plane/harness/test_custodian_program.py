"""The Kit's Lua program under real Envoy on loopback. Its only upstream is this test's own server."""

import http.client
import json
import socket
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.harness.cluster import program
from tests.harness.cluster.control_plane import free_ports
from tests.harness.cluster.workspace import Workspace
from tests.harness.doubles import KIT

TARGET = "api.invalid:443"
TABLE = f"""\
HELD = {{ secrets = {{}}, targets = {{}}, hosts = 1 }}
HELD.credential = {{ "authorization", "x-api-key" }}
HELD.secrets[1] = {{ name = "JR2_SANDBOX_TOKEN", headers = {{ "authorization" }} }}
HELD.control = {{ HELD.secrets[1] }}
HELD.secrets[2] = {{ name = "KEY", headers = {{ "authorization", "x-token" }}, paths = {{ "/v1" }} }}
HELD.targets["{TARGET}"] = {{ HELD.secrets[2] }}
"""
VALUES = {"JR2_SANDBOX_TOKEN": "the-token", "KEY": "the-key\n"}
STAND_IN = [("authorization", "Bearer jr2-held-KEY")]


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps(dict(self.headers)).encode())


def typed(name, kind, **settings):
    return {"name": name, "typed_config": {"@type": f"type.googleapis.com/envoy.extensions.{kind}", **settings}}


def loopback(port):
    return {"socket_address": {"address": "127.0.0.1", "port_value": port}}


def bootstrap(port, upstream_port, script):
    """A request picks its route's role with the header x-role. A CONNECT that the program lets by gets a 418."""

    def route(role, match, **action):
        metadata = {"filter_metadata": {"envoy.filters.http.lua": {"role": role, "target": TARGET}}}
        wanted = [{"name": "x-role", "string_match": {"exact": role}}]
        return {"match": {**match, "headers": wanted}, "metadata": metadata, **action}

    roles = ("health", "deny", "control", "egress", "intercept")
    routes = [route(role, {"prefix": "/"}, route={"cluster": "echo"}) for role in roles]
    routes.append(route("egress", {"connect_matcher": {}}, direct_response={"status": 418}))
    manager = typed(
        "manager",
        "filters.network.http_connection_manager.v3.HttpConnectionManager",
        stat_prefix="test",
        upgrade_configs=[{"upgrade_type": "CONNECT"}],
        route_config={"virtual_hosts": [{"name": "all", "domains": ["*"], "routes": routes}]},
        http_filters=[
            typed("envoy.filters.http.lua", "filters.http.lua.v3.Lua", default_source_code={"inline_string": script}),
            typed("router", "filters.http.router.v3.Router"),
        ],
    )
    endpoints = [{"lb_endpoints": [{"endpoint": {"address": loopback(upstream_port)}}]}]
    return {
        "static_resources": {
            "listeners": [{"address": loopback(port), "filter_chains": [{"filters": [manager]}]}],
            "clusters": [{"name": "echo", "load_assignment": {"cluster_name": "echo", "endpoints": endpoints}}],
        }
    }


def start_envoy(workspace, upstream_port, values):
    for name, value in values.items():
        workspace.write(f"values/{name}", value)
    source = (KIT / "@jr2/orchestrator/src/custodian.lua").read_text()
    script = TABLE + source.replace("/etc/jr2/custodian/", f"{workspace.folder}/")
    envoy, (port,) = program("envoy"), free_ports(1)
    config = workspace.write("envoy.json", bootstrap(port, upstream_port, script))
    workspace.spawn("envoy", [envoy, "-c", config, "--concurrency", "1", "--disable-hot-restart", "-l", "error"])
    workspace.wait_for("Envoy", lambda: socket.create_connection(("127.0.0.1", port))).close()
    return port


@pytest.fixture(scope="module")
def upstream_port():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture(scope="module")
def ask(upstream_port):
    def request(role, method="GET", path="/v1/chat", headers=(), host="api.invalid"):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.putrequest(method, path, skip_host=True)
            for name, value in [("host", host), ("x-role", role), *headers]:
                connection.putheader(name, value)
            connection.endheaders()
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    with closing(Workspace()) as workspace:
        port = start_envoy(workspace, upstream_port, VALUES)
        yield request


def test_health(ask):
    assert ask("health") == (200, "ok\n")


def test_swaps_stand_ins_and_drops_other_credentials(ask):
    sent = [*STAND_IN, ("x-token", "jr2-held-KEY"), ("x-api-key", "the-agents-own")]
    got = json.loads(ask("intercept", headers=sent)[1])
    assert (got["authorization"], got["x-token"], got.get("x-api-key")) == ("Bearer the-key", "the-key", None)


def test_control_swaps_only_the_sandbox_token(ask):
    got = json.loads(ask("control", headers=[("authorization", "Bearer jr2-held-JR2_SANDBOX_TOKEN")])[1])
    assert got["authorization"] == "Bearer the-token"
    assert ask("control", headers=STAND_IN)[0] == 403


@pytest.mark.parametrize(
    ("status", "role", "request_"),
    [
        (404, "deny", {}),
        (405, "egress", {}),
        (403, "intercept", {}),
        (400, "intercept", {"headers": [("x-token", "jr2-held-KEY")] * 2}),
        (403, "intercept", {"headers": STAND_IN, "path": "/v10"}),
        (400, "intercept", {"headers": STAND_IN, "path": "/v1/%2E"}),
        (405, "intercept", {"headers": STAND_IN, "method": "TRACE"}),
        (421, "intercept", {"headers": STAND_IN, "host": "other.invalid"}),
    ],
)
def test_refusals(ask, status, role, request_):
    answer = ask(role, **request_)
    assert answer[0] == status
    assert answer[1].startswith("jr2 custodian: ")


@pytest.mark.parametrize(("host", "status"), [("localhost", 403), ("127.0.0.1", 403), ("Other.Invalid.", 418)])
def test_tunnels(ask, upstream_port, host, status):
    target = f"{host}:{upstream_port}"
    assert ask("egress", "CONNECT", target, host=target)[0] == status


@pytest.mark.parametrize(
    ("reason", "values"),
    [("missing-value", {}), ("empty-value", {"KEY": "\n"}), ("value-not-printable-ascii", {"KEY": "a\tb"})],
)
def test_a_bad_value_keeps_envoy_from_starting(upstream_port, reason, values):
    refusal = f"jr2.custodian refuse secret=KEY reason={reason}"
    with closing(Workspace()) as workspace, pytest.raises(RuntimeError, match=refusal):
        start_envoy(workspace, upstream_port, {"JR2_SANDBOX_TOKEN": "the-token", **values})
