"""A control plane and real nodes, on a network that leads nowhere. It needs root."""

import contextlib
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import addons
from .busybox import busybox_layer
from .control_plane import ControlPlane, free_ports
from .credentials import ADMIN, Credentials
from .network import API_SERVICE_ADDRESS, HUB_ADDRESS, Network
from .node import Node
from .node_settings import PAUSE_IMAGE
from .oci import merge_archives, write_image
from .programs import program
from .requirements import why_no_nodes

_ETCD_PORTS = (2379, 2380)


class NodeCluster(ControlPlane):
    """Its nodes are named node1, node2 and so on."""

    _claim_sync_period = "2s"

    def __init__(self, nodes=2):
        if nodes < 1:
            raise ValueError("a NodeCluster needs a node: use ControlPlane for none")
        self._numbers = range(1, nodes + 1)

    def load_images(self, *archives):
        """Import OCI archives into every node."""
        with tempfile.NamedTemporaryFile(dir=self.folder) as scratch, ThreadPoolExecutor() as threads:
            merged = merge_archives(Path(scratch.name), archives)
            list(threads.map(lambda node: node.load_image(merged), self._nodes))

    @contextlib.contextmanager
    def node_down(self, name):
        """The node goes silent while its containers run on. It is marked at once, where Kubernetes would take 50 s."""
        silent = {"type": "Ready", "status": "Unknown", "message": "Kubelet stopped posting node status."}
        patch = json.dumps({"status": {"conditions": [silent]}})
        with next(node for node in self._nodes if node.name == name).frozen_kubelet():
            self.kubectl("patch", "node", name, "--subresource=status", f"--patch={patch}")
            yield
        self._workspace.wait_for("the nodes to be ready", lambda: all(map(_takes_pods, self._list("nodes"))))

    def _bring_up(self):
        if reason := why_no_nodes():
            raise RuntimeError(reason)
        workspace = self._workspace
        self._nodes = [Node(workspace, number) for number in self._numbers]
        program("etcd")  # A first install is slow, so it comes before the port is chosen.
        (port,) = free_ports(1)
        network = Network(workspace, port)
        for node in self._nodes:
            node.isolate()
            network.connect(node.pid, node.number, self._numbers)
            node.start_runtime()

        names = [node.name for node in self._nodes]
        self._admit_clients(Credentials(workspace, [HUB_ADDRESS, API_SERVICE_ADDRESS], names), port)
        self._start_components(network.spawn, HUB_ADDRESS, port, _ETCD_PORTS)
        server = f"https://{HUB_ADDRESS}:{port}"
        self._start_addons(network, server)
        self._start_nodes(server)
        self._await_controllers()

    def _start_addons(self, network, server):
        kubeconfig = self._credentials.kubeconfig("addons", ADMIN, server)
        network.spawn("coredns", addons.dns(self._workspace, kubeconfig))
        network.spawn("provisioner", addons.provisioner(self._workspace, kubeconfig))
        self.kubectl("create", "--validate=false", "-f-", input="".join(map(json.dumps, addons.STORAGE_CLASSES)))

    def _start_nodes(self, server):
        pause = write_image(self.folder / "pause.tar", PAUSE_IMAGE, [busybox_layer()], Cmd=["sleep", "2147483647"])
        self.load_images(pause)
        for node in self._nodes:
            node.join(self._credentials, server)
        # kube-proxy backs off for seconds if its Node is not there yet.
        self._workspace.wait_for("the nodes to register", lambda: len(self._list("nodes")) == len(self._nodes))
        for node in self._nodes:
            node.start_proxy(self._credentials, server)
        self._workspace.wait_for("the nodes to be ready", lambda: all(map(_takes_pods, self._list("nodes"))))

    def _list(self, resource):
        return json.loads(self.request(f"/api/v1/{resource}"))["items"]


def _takes_pods(node):
    conditions = {condition["type"]: condition["status"] for condition in node["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and not node["spec"].get("taints")
