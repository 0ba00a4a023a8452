"""Both doubles in pods, reached through real port-forwards."""

import contextlib
import json
import socket
import socketserver
import threading
from pathlib import Path

import pytest

from tests.control_plane.registration.test_playbooks import DEAD_PROXY
from tests.harness.cluster.busybox import busybox_layer
from tests.harness.cluster.oci import write_image
from tests.harness.cluster.processes import wait_for
from tests.harness.doubles.ateapi import ateapi_layer, grpc_layer, in_pod, trust_objects
from tests.harness.doubles.ateapi.local import SERVER_NAME, signer
from tests.harness.doubles.ax import ax_layer
from tests.harness.doubles.runtime_layers import python_layer
from tests.harness.kube import Kube, manifest
from tests.harness.operations import failure, succeeded
from tests.harness.registration.documents import IMAGE, gateway, model, template, workspace
from tests.harness.registration.rig import PERMITTED_WRITES, Rig, outcomes

_IMAGE = "localhost/grpc-doubles:1"


def served(name, port, script, *options, volumes=()):
    container = {
        "name": "main",
        "image": _IMAGE,
        "command": ["python3", f"/opt/double/{script}", "--listen=0.0.0.0:8443", *options],
        "ports": [{"name": "grpc", "containerPort": 8443}],
        "readinessProbe": {"httpGet": {"path": "/readyz", "port": 9090}, "periodSeconds": 1},
        "volumeMounts": [{"name": volume, "mountPath": f"/{volume}"} for volume in volumes],
    }
    secrets = [{"name": volume, "secret": {"secretName": volume}} for volume in volumes]
    pod = {"containers": [container], "volumes": secrets, "terminationGracePeriodSeconds": 0}
    service = {"selector": {"double": name}, "ports": [{"port": port, "targetPort": "grpc"}]}
    return manifest("Pod", name, labels={"double": name}, spec=pod), manifest("Service", name, spec=service)


@pytest.fixture(scope="module")
def pods(nodes, sources, tmp_path_factory):
    layers = [busybox_layer(), python_layer(), grpc_layer(), ateapi_layer(), ax_layer()]
    nodes.load_images(write_image(tmp_path_factory.mktemp("image") / "doubles.tar", _IMAGE, layers))
    substrate, ax = Kube(nodes, "ate-system"), Kube(nodes, "ax-system").make_namespace()
    substrate.apply(*trust_objects())
    wait_for("the default ServiceAccount", lambda: substrate.get("serviceaccount", "default"))
    reviewer = ("--clusterrole=system:auth-delegator", "--serviceaccount=ate-system:default")
    substrate("create", "clusterrolebinding", "ateapi-double", *reviewer)
    pair = dict(zip(("crt", "key"), signer().issue("CN=api", [SERVER_NAME]), strict=True))
    api = served("api", 443, "ateapi_server.py", "--tls-cert=/tls/crt", "--tls-key=/tls/key", volumes=["tls"])
    substrate.create(manifest("Secret", "tls", stringData=pair), *api)
    ax.create(*served("ax-server", 8080, "ax_server.py"))
    for hands in (substrate, ax):
        hands("wait", "pods", "--all", "--for=condition=Ready", "--timeout=90s")
    rig = Rig(nodes, in_pod(nodes, "ate-system", "api"), in_pod(nodes, "ax-system", "ax-server"), sources)
    rig.api.add_atespace(name="billing")
    rig.api.add_worker(name="worker-1")
    yield rig
    assert {rpc for rpc, _ in rig.writes()} <= PERMITTED_WRITES
    rig.clear_ledger()
    ax("delete", "namespace", "ax-system", "--wait=false")
    substrate("delete", "pod/api", "service/api", "secret/tls", "clusterrolebinding/ateapi-double")
    substrate("delete", "clustertrustbundle", trust_objects()[-1]["metadata"]["name"])
    substrate("delete", "namespace", "ate-system")


def test_a_whole_life_with_a_dead_proxy_in_the_environment(nodes, pods, ansible, no_writes):
    variables = pods.variables([template()], [workspace(), gateway(), model()])
    assert set(outcomes(ansible.run("site.yml", variables, env=DEAD_PROXY).last).values()) == {"created"}
    pods.forget_calls()
    with no_writes():
        assert ansible.run("site.yml", variables, env=DEAD_PROXY).changed == 0
    assert pods.writes() == []
    assert outcomes(pods.teardown()) == {"bot": "kept", "src": "deleted", "out": "deleted", "planner": "deleted"}


def test_large_requests_and_replies_arrive_whole(pods):
    env = [{"name": f"V{number}", "value": f"{number:08}" * 4000} for number in range(30)]
    large = [template(f"t{number}", containers=[{"name": "c", "image": IMAGE, "env": env}]) for number in range(6)]
    assert "warnings" not in succeeded(pods.converge(large, owner="large"))
    assert not succeeded(pods.converge(large, owner="large"))["changed"]


class Tunnel(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.asked.append(self.rfile.readline().split()[1].decode())
        while self.rfile.readline().strip():
            pass
        with socket.create_connection(("127.0.0.1", self.server.api_port)) as onward:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=self.copy, args=(onward, self.request), daemon=True).start()
            self.copy(self.request, onward)

    def copy(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)


def test_the_kubeconfigs_proxy_carries_the_tunnel(nodes, pods):
    config = json.loads(Path(nodes.kubeconfig).read_text())
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads, proxy.asked, proxy.api_port = True, [], int(nodes.server.rpartition(":")[2])
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        # Only the proxy can make sense of this port.
        where = {"server": "https://127.0.0.1:9", "proxy-url": f"http://127.0.0.1:{proxy.server_address[1]}"}
        config["clusters"][0]["cluster"] |= where
        result = pods.converge(ax=[model("proxied")], owner="proxied", agentinfra_kubeconfig=config)
        proxy.shutdown()
    assert outcomes(result) == {"proxied": "created"} and set(proxy.asked) == {"127.0.0.1:9"}


def test_a_failed_tunnel_reports_its_real_cause(nodes, pods):
    ax = Kube(nodes, "ax-system")
    ax("create", "clusterrole", "looker", "--verb=get,list", "--resource=pods,services,configmaps")
    ax("create", "clusterrolebinding", "looker", "--clusterrole=looker", "--user=looker")
    message = failure(pods.module("ax_model_info", impersonate_user="looker"))
    assert "403" in message and "pods/portforward" in message
    for change, cause in (
        ({"ports": [{"port": 8080, "targetPort": 1}]}, "connection refused"),
        ({"selector": {"double": "gone"}}, "No pod with the labels double=gone is ready"),
    ):
        ax.patch("service", "ax-server", {"spec": change})
        assert cause in failure(pods.module("ax_model_info"))
    ax.patch("service", "ax-server", {"spec": served("ax-server", 8080, "")[1]["spec"]})
