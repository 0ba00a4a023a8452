"""Which server is reached, with what credential, and what happens when it does not answer well."""

import base64
import json
import os
import socket
import sys
import time
from types import SimpleNamespace

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client import connection, exec_plugin, http

from tests.harness.cluster.pki import Authority
from tests.harness.engine.samples import config_map, secret, webhook
from tests.harness.kube import manifest
from tests.harness.operations import call, failure, outcomes, succeeded
from tests.harness.proxy import DROP_AFTER, DROP_BEFORE, NOT_FOUND_PAGE, STALL, write_kubeconfig

DEFAULT = [manifest("Namespace", "default")]


@pytest.fixture(autouse=True)
def _no_ambient_cluster(monkeypatch, tmp_path):
    for name in os.environ:
        if name.startswith(("K8S_AUTH_", "KUBE")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


def look(**options):
    return call("readiness_info", objects=DEFAULT, **options)


@pytest.fixture
def clock(monkeypatch):
    """The client's pauses pass at once, and `now` counts them."""

    def sleep(seconds):
        fake.now += seconds

    fake = SimpleNamespace(now=0, sleep=sleep, monotonic=lambda: fake.now, time=time.time)
    monkeypatch.setattr(http, "time", fake)
    return fake


def tokens(proxy):
    return {request.headers.get("Authorization") for request in proxy.requests}


def plugin_user(tmp_path, script):
    (tmp_path / "plugin.py").write_text(f"import json, os, sys\n{script}")
    command = {"command": sys.executable, "args": [str(tmp_path / "plugin.py")], "env": None}
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "provideClusterInfo": True, **command}}


def test_awx_variables_serve_until_a_kubeconfig_is_named(cluster, proxy, monkeypatch):
    assert "No cluster is configured" in failure(look())
    awx = {"HOST": proxy.server, "API_KEY": cluster.admin_token, "VERIFY_SSL": "True", "SSL_CA_CERT": cluster.ca_file}
    for name, value in awx.items():
        monkeypatch.setenv(f"K8S_AUTH_{name}", str(value))
    monkeypatch.setenv("KUBECONFIG", str(cluster.kubeconfig))
    assert succeeded(look())["server"] == proxy.server
    assert tokens(proxy) == {f"Bearer {cluster.admin_token}"}

    proxy.requests.clear()
    mark = cluster.audit.mark()
    assert succeeded(look(kubeconfig=str(cluster.kubeconfig)))["server"] == cluster.server
    assert proxy.requests == []
    assert cluster.audit.requests(since=mark), "the kubeconfig's own user was not the one who asked"

    monkeypatch.setenv("K8S_AUTH_VERIFY_SSL", "False")
    assert "TLS verification is off" in succeeded(look())["warnings"][0]


def test_a_pods_account_comes_last(cluster, proxy, monkeypatch, tmp_path):
    (tmp_path / "token").write_text(cluster.token)
    (tmp_path / "ca.crt").write_text(cluster.ca_file.read_text())
    monkeypatch.setattr(connection, "_SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", proxy.server.rpartition(":")[2])
    assert succeeded(look())["server"] == proxy.server
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path / 'missing'}:{cluster.kubeconfig}")
    assert succeeded(look())["server"] == cluster.server


def test_a_plugin_gets_the_cluster_and_a_failing_one_stops_the_run(cluster, proxy, tmp_path):
    script = (
        f"assert json.loads(os.environ['KUBERNETES_EXEC_INFO'])['spec']['cluster']['server'] == {proxy.server!r}\n"
        f"print(json.dumps({{'status': {{'token': {cluster.token!r}}}}}))"
    )
    config = write_kubeconfig(tmp_path / "config", cluster, {"server": proxy.server}, plugin_user(tmp_path, script))
    succeeded(look(kubeconfig=str(config)))
    assert tokens(proxy) == {f"Bearer {cluster.token}"}
    proxy.requests.clear()
    plugin_user(tmp_path, "sys.exit('please log in')")
    assert "exited with 1: please log in" in failure(look(kubeconfig=str(config)))
    assert proxy.requests == []


def test_a_token_that_ends_during_a_wait_is_renewed(cluster, proxy, kube, tmp_path):
    kube.make_namespace()
    current = tmp_path / "current"
    current.write_text(cluster.token)
    script = f"print(json.dumps({{'status': {{'token': open({str(current)!r}).read()}}}}))"
    config = write_kubeconfig(tmp_path / "config", cluster, {"server": proxy.server}, plugin_user(tmp_path, script))

    def fault(request):
        if len(proxy.requests) == 4:
            current.write_text(cluster.admin_token)
            kube.create(config_map())
        ended = len(proxy.requests) >= 4 and cluster.token in request.headers["Authorization"]
        return (401, "Unauthorized") if ended else None

    proxy.fault = fault
    options = {"objects": [config_map()], "namespace": kube.namespace, "wait": True, "timeout": 60}
    assert succeeded(call("readiness_info", kubeconfig=str(config), **options))["ready"]
    assert len(tokens(proxy)) == 2


def test_an_inline_client_key_is_used_and_never_written_to_a_file(cluster, tmp_path, monkeypatch):
    certificate, key = cluster.client_certificate("CN=someone,O=system:masters")
    encoded = (base64.b64encode(text.encode()).decode() for text in (certificate, key))
    user = dict(zip(("client-certificate-data", "client-key-data"), encoded, strict=True))
    config = json.loads(write_kubeconfig(tmp_path / "config", cluster, user=user).read_text())
    (scratch := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    assert succeeded(look(kubeconfig=config))["ready"]
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("path", ["/k8s/clusters/wrong", "/api"])
def test_a_server_url_with_a_wrong_path_is_not_an_empty_cluster(cluster, tmp_path, path):
    kubeconfig = write_kubeconfig(tmp_path / "wrong", cluster, {"server": cluster.server + path})
    variables = {"jr2_name": "any", "agentinfra_teardown": "jr2", "agentinfra_kubeconfig": str(kubeconfig)}
    assert "is not a Kubernetes API server" in failure(call("jr2_teardown", variables=variables))


def test_a_404_that_is_not_the_api_servers_is_not_an_absent_object(apply, proxy, no_writes):
    apply(config_map())
    proxy.fault = lambda request: NOT_FOUND_PAGE if request.path.endswith("/agentinfra.set.web") else None
    with no_writes():
        assert "404" in failure(apply(state="absent", kubeconfig=str(proxy.kubeconfig)))


def test_a_slip_in_the_connection_gets_a_message_with_no_token(cluster, ansible, tmp_path):
    misnamed = write_kubeconfig(tmp_path / "config", cluster, {"server": cluster.server, "tls-server-name": "a..b"})
    assert "tls-server-name is not a host name" in failure(look(kubeconfig=str(misnamed)))
    assert "Cannot read the kubeconfig" in failure(look(kubeconfig="~no-such-user/config"))
    odd = {"proxy": "127.0.0.1:1", "proxy_headers": {"user_agent": "a\nb"}}
    assert "one line of ASCII" in failure(look(kubeconfig=str(cluster.kubeconfig), **odd))
    encoded = base64.b64encode(cluster.kubeconfig.read_bytes()).decode()
    played = ansible.run("status.yml", {"jr2_name": "a", "agentinfra_kubeconfig": encoded}, check=False)
    assert "If it is base64" in played.failure
    assert encoded[:40] not in played.output


def test_a_value_that_cannot_be_decoded_is_refused_and_not_retried(apply, proxy):
    unfilled = webhook("unfilled", {"url": "https://127.0.0.1:1/", "caBundle": "${CA_BUNDLE}"}, "nothing.example.com")
    assert "illegal base64" in failure(apply(unfilled, kubeconfig=str(proxy.kubeconfig), timeout=1))
    assert sum(request.method == "PATCH" for request in proxy.requests) == 1


def test_an_untrusted_server_is_refused_and_gets_no_token(cluster, proxy, tmp_path):
    (tmp_path / "other.crt").write_text(Authority("another CA").cert_pem)
    server = {"server": proxy.server, "certificate-authority": "other.crt"}
    assert "is not trusted" in failure(look(kubeconfig=str(write_kubeconfig(tmp_path / "config", cluster, server))))
    assert proxy.requests == []


@pytest.mark.parametrize(
    ("variables", "options", "outcome"),
    [
        ("API_KEY", {}, "does not say which server"),
        ("CERT_FILE KEY_FILE", {}, "(K8S_AUTH_CERT_FILE, K8S_AUTH_KEY_FILE), but does not say"),
        ("API_KEY", {"context": "test"}, "does not say which server"),
        ("IMPERSONATE_GROUPS", {}, "but no user"),
        ("", {"impersonate_groups": ["a"]}, "but no user"),
        ("HOST KUBECONFIG", {}, "the kubeconfig's token"),
        ("HOST CONTEXT", {}, "the kubeconfig's token"),
        ("HOST KUBECONFIG API_KEY", {}, "the variable's token"),
        ("API_KEY SSL_CA_CERT", {"host": "HOST"}, "the variable's token"),
        ("KUBECONFIG SSL_CA_CERT", {"host": "HOST"}, "no token"),
    ],
)
def test_a_credential_goes_only_to_a_server_that_was_named_with_it(
    cluster, proxy, monkeypatch, variables, options, outcome
):
    values = {"HOST": proxy.server, "API_KEY": cluster.admin_token, "SSL_CA_CERT": cluster.ca_file, "CONTEXT": "test"}
    values["KUBECONFIG"] = write_kubeconfig(proxy.kubeconfig.with_name("direct"), cluster)
    monkeypatch.setenv("KUBECONFIG", str(proxy.kubeconfig))
    for name in variables.split():
        monkeypatch.setenv(f"K8S_AUTH_{name}", str(values.get(name, "any")))
    result = look(**{name: proxy.server if name == "host" else value for name, value in options.items()})
    sent = {
        "the kubeconfig's token": f"Bearer {cluster.token}",
        "the variable's token": f"Bearer {cluster.admin_token}",
        "no token": None,
    }
    assert tokens(proxy) == ({sent[outcome]} if outcome in sent else set())
    assert outcome in sent or outcome in failure(result)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"host": "https://me:canary@{live}"}, "TLS verification is off for https://127"),
        ({"host": "https://me:canary@local\x01host"}, "is not of the form"),
        ({"host": "me:canary@{dead}"}, "cannot connect to 127"),
        ({"host": "http://me:canary@{dead}", "api_key": "canary"}, "no credential is sent"),
        ({"host": "https://me:can/canary@{dead}"}, "is not of the form"),
        ({"host": "https://localhost:1#canary@{dead}"}, "is not of the form"),
        ({"host": "https://me:[canary@{dead}"}, "is not of the form"),
        ({"host": "{live}", "proxy": "me:canary@{dead}"}, "cannot connect to the proxy"),
        ({"host": "{live}", "proxy": "socks5://me:canary@{dead}"}, "did not serve"),
        ({"host": "{live}", "proxy": "socks4://me:canary@{dead}"}, "must start with"),
    ],
)
def test_a_login_in_a_url_is_never_shown(cluster, clock, options, words):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        places = {"live": cluster.server.removeprefix("https://"), "dead": f"127.0.0.1:{nobody.getsockname()[1]}"}
        result = look(validate_certs=False, **{name: value.format(**places) for name, value in options.items()})
    assert words in str(result)
    assert "canary" not in str(result)
    assert clock.now <= 20


@pytest.mark.parametrize(
    ("module", "options"),
    [
        ("readiness_info", {"objects": DEFAULT}),
        ("registration_teardown", {"refuse_only": True, "variables": {"registration_owner": "nobody"}}),
    ],
)
def test_a_plugins_device_code_is_shown_while_it_waits_and_its_child_holds_nothing_up(
    cluster, tmp_path, monkeypatch, module, options
):
    """The plugin goes on only once its prompt has been seen, and its child lives until the test ends."""
    monkeypatch.setattr(exec_plugin, "_LOGIN_SECONDS", 20)
    os.mkfifo(seen := tmp_path / "seen")
    os.mkfifo(over := tmp_path / "over")
    script = (
        f"import subprocess; subprocess.Popen(['cat'], stdin=open({str(over)!r}))\n"
        "os.write(2, f'With {os.environ[\"CLIENT_SECRET\"]} enter WXYZ: '.encode())\n"
        f"open({str(seen)!r}).read(1)\n"
        f"print(json.dumps({{'status': {{'token': {cluster.token!r}}}}}))"
    )
    user, shown = plugin_user(tmp_path, script), []
    user["exec"]["env"] = [{"name": "CLIENT_SECRET", "value": "canary"}]

    def watching(task, run):
        task.progress = lambda line: (shown.append(line), answer.write(b"y"))
        run()

    with over.open("r+b", buffering=0), seen.open("r+b", buffering=0) as answer:
        config = write_kubeconfig(tmp_path / "config", cluster, user=user)
        succeeded(call(module, kubeconfig=str(config), around=watching, **options))
    assert shown[0].endswith(": With ******** enter WXYZ: ")


@pytest.mark.parametrize("trouble", [(503, "away"), (429, "slow down", ("Retry-After", "1")), DROP_BEFORE])
def test_an_outage_is_outlasted_for_a_minute(proxy, clock, trouble):
    proxy.fault = lambda request: trouble if clock.now < 55 else None
    succeeded(look(kubeconfig=str(proxy.kubeconfig)))
    clock.now, proxy.fault = 0, lambda request: trouble
    assert "did not serve" in failure(look(kubeconfig=str(proxy.kubeconfig)))
    assert clock.now <= 60


def test_the_servers_warnings_are_passed_on_as_written(proxy):
    headers = [r'299 - "unknown field \"spec.x\""', r'299 - "C:\\dir", 299 - "größer" "a date"', '110 - "stale"']
    pairs = [("Warning", header.encode().decode("latin-1")) for header in headers]
    proxy.fault = lambda request: (403, "no", *pairs)
    warnings = look(kubeconfig=str(proxy.kubeconfig))["warnings"]
    assert [each.partition(": ")[2] for each in warnings] == ['unknown field "spec.x"', r"C:\dir", "größer"]


def test_a_server_that_never_answers_times_out(proxy):
    proxy.fault = lambda request: STALL
    assert "timed out after 5 s" in failure(look(kubeconfig=str(proxy.kubeconfig), timeout=5))


@pytest.mark.parametrize("trouble", [DROP_BEFORE, DROP_AFTER, (429, "slow down", ("Retry-After", "0")), (503, "away")])
def test_every_request_survives_one_fault(apply, kube, proxy, trouble):
    apply(config_map("old"))
    met = set()

    def fault(request):
        first = (request.method, request.path) not in met
        met.add((request.method, request.path))
        return trouble if first else None

    proxy.fault = fault
    result = apply(config_map(), kubeconfig=str(proxy.kubeconfig))
    assert outcomes(result) == {"ConfigMap/settings": "created", "ConfigMap/old": "deleted"}
    assert kube.names("lease") == set()


def test_a_server_that_echoes_a_secret_is_masked(apply, proxy):
    def echo(request):
        value = "/secrets/" in request.path and request.body and json.loads(request.body)["data"]["key"]
        return (422, f"refused {request.body.decode()}, that is {base64.b64decode(value)}") if value else None

    proxy.fault = echo
    result = apply(secret(key="canary-value"), kubeconfig=str(proxy.kubeconfig))
    assert "/login: refused" in failure(result)
    assert "canary" not in str(result)
    assert base64.b64encode(b"canary-value").decode() not in str(result)


def test_the_wrong_cluster_is_refused(cluster):
    uid = json.loads(cluster.kubectl("get", "namespace", "kube-system", "--output=json").stdout)["metadata"]["uid"]
    succeeded(look(kubeconfig=str(cluster.kubeconfig), cluster_uid=uid))
    assert "is the wrong cluster" in failure(look(kubeconfig=str(cluster.kubeconfig), cluster_uid="another"))
