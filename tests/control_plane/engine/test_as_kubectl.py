"""The real kubectl and we get one kubeconfig and one environment. The server must see one user, come by one way."""

import base64
import http.client
import json
import os
import socket
import ssl
import subprocess
from string import Template

import pytest
import yaml
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.cluster import connect

from tests.harness.cluster import program
from tests.harness.forward_proxies import WRONG_LOGIN, ForwardProxies, LoopbackServer
from tests.harness.proxy import write_kubeconfig

WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
PLUGIN = """#!/bin/sh
printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}' \\
  "${GIVEN-$1}${SPOILER}"
"""
EXEC = "apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: ./plugin"
PAIR = "client-certificate: client.crt, client-key: client.key"
# Loopback is never proxied, so these name the server otherwise. Go looks up no `.onion`, so nothing asks DNS.
NAMED = "cluster: {server: 'https://api.Corp.onion:$port', tls-server-name: 127.0.0.1}"
NUMBERED = "cluster: {server: 'https://0.0.0.0:$port', tls-server-name: 127.0.0.1}"
REFUSED, UNKNOWN_HOST = "refused", "no suitable address"

# Each case: who the server must see, the kind of proxy on the way, and what differs from a plain kubeconfig.
CASES = [
    ("$user", "", ""),
    ("$user", "", 'after: "\\n---\\n"'),
    ("$user", "", 'after: "\\n---\\ncurrent-context: other\\n"'),
    ("$user", "", 'before: "\\uFEFF---\\r\\n", after: "\\r\\n"'),
    ("$user", "", "env: {KUBECONFIG: '$folder/missing:$folder/config'}"),
    ("$user", "", "user: {tokenFile: token}"),
    ("$user", "", "user: {tokenFile: token, token: stale}"),
    ("$user", "", "user: {tokenFile: missing, token: $token}"),
    (REFUSED, "", "user: {tokenFile: missing}"),
    ("certified", "", f"user: {{{PAIR}}}"),
    ("certified", "", f"user: {{{PAIR}, tokenFile: token}}"),
    ("certified", "", f"user: {{{PAIR}, exec: {{{EXEC}, args: [$token]}}}}"),
    ("$user", "", f"user: {{exec: {{{EXEC}, args: [$token]}}}}"),
    ("$user", "", f"user: {{exec: {{{EXEC}, env: [{{name: GIVEN, value: $token}}]}}}}"),
    ("$user", "", f"user: {{exec: {{{EXEC}, args: [$token], env: [{{name: SPOILER}}]}}}}, env: {{SPOILER: x}}"),
    ("$user", "", f"user: {{exec: {{{EXEC}, args: [$token], env: [{{name: SPOILER, value: null}}]}}}}"),
    (REFUSED, "", f"user: {{exec: {{{EXEC}, env: {{GIVEN: $token}}}}}}"),
    ("ann", "", "user: {token: $token, as: ann, as-uid: '12', as-groups: [a, 'b, c']}"),
    ("ann", "", "user: {token: $token, as: ann, as-user-extra: {scopes: [x, z], 'acme.com/100% é': [ü]}}"),
    ("Иван 山田", "", "user: {token: $token, as: Иван 山田, as-groups: [équipe]}"),
    (REFUSED, "", "user: {token: $token, as-groups: [a]}"),
    (REFUSED, "", "user: {token: $token, as: no}"),
    (REFUSED, "", "user: {token: $token, as-uid: '12'}"),
    (REFUSED, "", "user: {token: $token, as: ann, as-groups: a}"),
    (REFUSED, "", 'user: {token: $token, as: "ann\\nX: y"}'),
    (REFUSED, "", "cluster: {tls-server-name: other.example}"),
    ("$user", "", "cluster: {certificate-authority: null, insecure-skip-tls-verify: true}"),
    ("no credential", "", "cluster: {server: $plain}"),
    ("no credential", "http", "cluster: {server: $plain, proxy-url: 'http://me:word@$http'}"),
    ("no credential", "socks5", "cluster: {server: $plain, proxy-url: 'socks5://$socks5'}"),
    ("me:p@ss", "", f"cluster: {{server: 'https://me:p%40ss@$echo'}}, user: {{{PAIR}}}"),
    ("$user", "http", "cluster: {proxy-url: 'http://me:p%40ss@$http'}, env: {NO_PROXY: '*'}"),
    ("$user", "https", "cluster: {proxy-url: 'https://me:word@$https'}"),
    ("certified", "https", f"cluster: {{proxy-url: 'https://$https'}}, user: {{{PAIR}}}"),
    ("$user", "socks5", "cluster: {proxy-url: 'socks5://me:word@$socks5'}"),
    (REFUSED, "http", f"cluster: {{proxy-url: 'http://{WRONG_LOGIN}@$http'}}"),
    (REFUSED, "socks5", f"cluster: {{proxy-url: 'socks5://{WRONG_LOGIN}@$socks5'}}"),
    (REFUSED, "", "cluster: {proxy-url: 'ftp://$http'}"),
    ("$user", "", "env: {HTTPS_PROXY: $http}"),
    ("$user", "", f"{NUMBERED}, env: {{HTTP_PROXY: $http, ALL_PROXY: $http}}"),
    ("$user", "http", f"{NAMED}, env: {{HTTPS_PROXY: $http, https_proxy: 'socks5://$socks5'}}"),
    ("$user", "socks5", f"{NAMED}, env: {{https_proxy: 'socks5://$socks5'}}"),
    *(
        (who, way, f"{server}, env: {{HTTPS_PROXY: $http, NO_PROXY: '{entry}'}}")
        for who, way, server, entries in (
            (UNKNOWN_HOST, "", NAMED, ("x, CORP.Onion", "api.corp.onion:$port", "*.corp.onion", "*")),
            ("$user", "http", NAMED, ("corp.onion:1", ".api.corp.onion", "orp.onion", ",")),
            ("$user", "", NUMBERED, ("0.0.0.0:$port", "0.0.0.0/8")),
            ("$user", "http", NUMBERED, ("0.0.0.0:1", "10.0.0.0/8,0.0")),
        )
        for entry in entries
    ),
]


def echo_the_login(sock):
    """Stands for `kubectl proxy` or a gateway, since an API server takes neither plain HTTP nor a password."""
    with sock.makefile("rb") as reader:
        reader.readline()
        given = http.client.parse_headers(reader).get("Authorization", "no credential")
        name = base64.b64decode(given[6:]).decode() if given.startswith("Basic ") else given
        body = json.dumps({**REVIEW, "status": {"userInfo": {"username": name}}}).encode()
        sock.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        reader.read()


@pytest.fixture(scope="module")
def world(control_plane, tmp_path_factory):
    """The proxies, and the values of the cases' `$names`."""
    folder = tmp_path_factory.mktemp("as-kubectl")
    certificate, key = control_plane.client_certificate("CN=certified")
    files = {"token": f"{control_plane.token}\n", "plugin": PLUGIN, "client.crt": certificate, "client.key": key}
    for name, content in files.items():
        (folder / name).write_text(content)
    (folder / "plugin").chmod(0o755)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(control_plane.serving_cert, control_plane.serving_key)
    with (
        ForwardProxies(tls) as proxies,
        LoopbackServer("http", echo_the_login) as plain,
        LoopbackServer("https", echo_the_login, tls) as echo,
    ):
        servers = {"http": proxies.http, "https": proxies.https, "socks5": proxies.socks5, "echo": echo}
        names = {name: f"127.0.0.1:{server.port}" for name, server in servers.items()}
        names |= {"port": control_plane.server.rpartition(":")[2], "token": json.dumps(control_plane.token)}
        user = as_kubectl({"KUBECONFIG": str(control_plane.kubeconfig), "HOME": str(folder)})["username"]
        yield proxies, {**names, "folder": folder, "plain": json.dumps(plain.url), "user": user}


def as_kubectl(environment):
    command = [program("kubectl"), "create", "--raw", WHO_AM_I, "--filename=-"]
    done = subprocess.run(command, input=json.dumps(REVIEW), env=environment, capture_output=True, text=True)
    if done.returncode:
        return {"username": UNKNOWN_HOST if UNKNOWN_HOST in done.stderr else REFUSED}
    return json.loads(done.stdout)["status"]["userInfo"]


def as_us():
    try:
        with connect(Task({}), {}) as cluster:
            cluster.client.request_seconds = 1
            return cluster.call("POST", WHO_AM_I, None, REVIEW)["status"]["userInfo"]
    except Failure as failure:
        assert "canary" not in str(failure)
        return {"username": UNKNOWN_HOST if UNKNOWN_HOST in str(failure) else REFUSED}


@pytest.mark.parametrize(("who", "way", "text"), CASES, ids=range(len(CASES)))
def test_the_server_sees_the_same_user_by_the_same_way(control_plane, world, monkeypatch, who, way, text):
    proxies, names = world
    case = yaml.safe_load(Template(f"{{{text}}}").substitute(names))
    config = write_kubeconfig(names["folder"] / "config", control_plane, case.get("cluster"), case.get("user"))
    config.write_text(case.get("before", "") + config.read_text() + case.get("after", ""))
    environment = {"KUBECONFIG": str(config), "HOME": str(names["folder"]), "GODEBUG": "netdns=go"}
    environment |= case.get("env", {})

    def look_up(host, *arguments, real=socket.getaddrinfo):
        if host.endswith(".onion"):
            raise socket.gaierror(UNKNOWN_HOST)
        return real(host, *arguments)

    def seen(ask):
        proxies.asked.clear()
        return ask(), {(kind, target.lower(), login) for kind, target, login in proxies.asked}

    theirs = seen(lambda: as_kubectl(environment))
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", environment)
        patch.setattr(socket, "getaddrinfo", look_up)
        assert seen(as_us) == theirs, text
    assert theirs[0]["username"] == Template(who).substitute(names), text
    assert {kind for kind, _, _ in theirs[1]} == ({way} if way else set()), text
