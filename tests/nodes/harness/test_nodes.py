import re
import socket
import subprocess

import pytest

from tests.harness.cluster import program
from tests.harness.pods import apply, await_ready, field, pod, resource, shell, until


def claim(name, **spec):
    size = {"requests": {"storage": "1Gi"}}
    return resource("PersistentVolumeClaim", name, spec={"accessModes": ["ReadWriteOnce"], "resources": size, **spec})


def writer(name):
    container = {"command": ["sleep", "600"], "volumeMounts": [{"name": "data", "mountPath": "/data"}]}
    return pod(
        name,
        container,
        securityContext={"runAsUser": 1000, "fsGroup": 2000},
        terminationGracePeriodSeconds=1,
        volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}],
    )


@pytest.fixture(scope="module")
def cluster(nodes):
    web = {
        "command": ["sh", "-c", "echo started; exec httpd -f -p 8000 -h /site"],
        "volumeMounts": [{"name": "site", "mountPath": "/site"}],
    }
    apply(
        nodes,
        resource("ConfigMap", "site", data={"index.html": "hello", "news": "old"}),
        resource("Service", "web", spec={"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8000}]}),
        pod("web", web, nodeName="node1", volumes=[{"name": "site", "configMap": {"name": "site"}}]),
        pod("client", {"command": ["sleep", "600"], "resources": {"limits": {"memory": "64Mi"}}}, nodeName="node2"),
        pod("unloaded", {"image": "registry.invalid/absent:1"}),
        claim("usual"),
        writer("usual"),
        claim("quick", storageClassName="fast"),
        writer("quick"),
    )
    await_ready(nodes, "web", "client", "usual", "quick")
    return nodes


def test_a_service_is_reached_by_name_from_another_node(cluster):
    assert until(lambda: shell(cluster, "client", "timeout 2 wget -qO- http://web || true")) == "hello"


def test_a_limit_reaches_the_containers_cgroup(cluster):
    either_version = "cd /sys/fs/cgroup; cat memory.max || cat memory/memory.limit_in_bytes"
    assert int(shell(cluster, "client", either_version)) == 64 << 20


def test_logs(cluster):
    assert cluster.kubectl("logs", "web").stdout == "started\n"


def test_exec_and_port_forward_work_and_are_not_writes(cluster):
    mark = cluster.audit.mark()
    kubectl = [program("kubectl"), f"--kubeconfig={cluster.kubeconfig}", f"--cache-dir={cluster.folder}/kubectl-cache"]
    assert subprocess.check_output([*kubectl, "exec", "web", "--", "hostname"]) == b"web\n"
    with subprocess.Popen([*kubectl, "port-forward", "web", ":8000"], stdout=subprocess.PIPE, text=True) as forward:
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", forward.stdout.readline())[1])
            with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
                connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
                assert connection.makefile().read().endswith("hello")
        finally:
            forward.kill()
    seen = {event.get("objectRef", {}).get("subresource") for event in cluster.audit.requests(since=mark)}
    assert {"exec", "portforward"} <= seen
    assert cluster.audit.writes(since=mark) == []


def test_a_mounted_config_map_follows_a_change(cluster):
    cluster.kubectl("patch", "configmap/site", "--patch", '{"data": {"news": "new"}}')
    assert shell(cluster, "web", "timeout 20 sh -c 'until grep new /site/news; do sleep 0.2; done'") == "new\n"


def test_an_image_that_was_not_loaded_fails_inside_the_node(cluster):
    waiting = until(lambda: re.search("ErrImagePull.*", field(cluster, "pod/unloaded", "..state.waiting")))
    assert "127.0.0.1:53" in waiting.string


def test_a_node_has_no_route_to_anywhere_else(cluster):
    apply(cluster, pod("on-host", {"command": ["sleep", "600"]}, hostNetwork=True, nodeName="node1"))
    await_ready(cluster, "on-host")
    destinations = {line.split()[0] for line in shell(cluster, "on-host", "ip route").splitlines()}
    assert destinations == {"10.96.0.0/16", "10.200.0.0/24", "10.244.1.0/24", "10.244.2.0/24"}


def test_a_volume_honours_fs_group_and_outlives_its_pod(cluster):
    assert field(cluster, "pvc/usual", ".spec.storageClassName") == "standard"
    assert shell(cluster, "usual", "echo kept > /data/file; stat -c %u:%g /data/file") == "1000:2000\n"
    cluster.kubectl("delete", "pod/usual")
    apply(cluster, writer("usual"))
    await_ready(cluster, "usual")
    assert shell(cluster, "usual", "cat /data/file") == "kept\n"


def test_a_volume_goes_with_its_claim(cluster):
    volume = field(cluster, "pvc/quick", ".spec.volumeName")
    assert field(cluster, f"pv/{volume}", ".spec.storageClassName") == "fast"
    assert (cluster.folder / "volumes" / volume).is_dir()
    cluster.kubectl("delete", "pod/quick", "pvc/quick")
    until(lambda: volume not in cluster.kubectl("get", "pv").stdout)
    assert not (cluster.folder / "volumes" / volume).exists()
