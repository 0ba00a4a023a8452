"""One node: containerd, a kubelet and kube-proxy, in namespaces and cgroups of their own."""

import contextlib
import os
import signal
from pathlib import Path

from . import node_settings
from .isolation import Isolation
from .network import node_address
from .processes import run
from .programs import program
from .workspace import SYSTEM_PATH


class Node:
    def __init__(self, workspace, number):
        self._workspace = workspace
        self.number = number
        self.name = f"node{number}"
        self._path = f"{program('runc').parent}:{program('containerd').parent}:{SYSTEM_PATH}"

    def isolate(self):
        """Make the node's cgroups and namespaces."""
        folder = self._workspace.folder / self.name
        folder.mkdir()
        self._inside = Isolation(self._workspace, folder, f"{self.name}/init")
        self.pid = self._inside.pid

    def start_runtime(self):
        cni = self._write("cni/pods.conflist", node_settings.cni(self.number))
        self._spawn("containerd", "--config", self._write("containerd.toml", node_settings.containerd(cni.parent)))

    def join(self, credentials, server):
        kubeconfig = credentials.kubeconfig(f"{self.name}/kubelet", f"system:node:{self.name}", server)
        settings = self._write("kubelet.json", node_settings.kubelet(credentials.ca_file))
        address = node_address(self.number)
        options = (f"--config={settings}", f"--kubeconfig={kubeconfig}", f"--node-ip={address}")
        self._kubelet = self._spawn("kubelet", *options)

    @contextlib.contextmanager
    def frozen_kubelet(self):
        # nsenter forks to enter the node's process namespace, and stops itself whenever its child does.
        child = int(Path(f"/proc/{self._kubelet}/task/{self._kubelet}/children").read_text())
        os.kill(child, signal.SIGSTOP)
        try:
            yield
        finally:
            for pid in (self._kubelet, child):
                os.kill(pid, signal.SIGCONT)

    def start_proxy(self, credentials, server):
        kubeconfig = credentials.kubeconfig(f"{self.name}/kube-proxy", "system:kube-proxy", server)
        self._spawn("kube-proxy", "--config", self._write("kube-proxy.json", node_settings.kube_proxy(kubeconfig)))

    def load_image(self, archive):
        log = f"{self.name}/containerd"
        self._workspace.wait_for(log, lambda: "successfully booted" in self._workspace.log(log))
        ctr = [*self._inside.enter, program("ctr"), "--namespace=k8s.io"]
        run(*ctr, "images", "import", archive, env={"PATH": self._path})

    def _write(self, name, content):
        return self._workspace.write(f"{self.name}/{name}", content)

    def _spawn(self, name, *arguments):
        return self._inside.spawn(f"{self.name}/{name}", [program(name), *arguments], {"PATH": self._path})
