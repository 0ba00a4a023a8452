"""One node: containerd, a kubelet and kube-proxy, in namespaces and cgroups of their own."""

import contextlib
import os
import signal
from pathlib import Path

from . import node_settings
from .cgroups import hierarchies
from .network import node_address
from .processes import run
from .programs import program
from .workspace import SYSTEM_PATH, daemon

# The option that makes or enters each namespace, and its file in /proc/PID/ns of the process that made it.
_NAMESPACES = {"cgroup": "cgroup", "ipc": "ipc", "mount": "mnt", "net": "net", "pid": "pid_for_children", "uts": "uts"}


class Node:
    def __init__(self, workspace, number):
        self._workspace = workspace
        self.number = number
        self.name = f"node{number}"
        self._path = f"{program('runc').parent}:{program('containerd').parent}:{SYSTEM_PATH}"

    def isolate(self):
        """Make the node's cgroups and namespaces."""
        workspace, ours = self._workspace, hierarchies()
        folder = workspace.folder / self.name
        folder.mkdir()
        # Below our own cgroups, so that the node stays within whatever limits we have.
        self._cgroups = [parent / f"{workspace.folder.name}-{self.name}" for parent in ours.values()]
        workspace.make_cgroups(self._cgroups)
        unshare = ["unshare", *(f"--{option}" for option in _NAMESPACES), "--kill-child", "--mount-proc"]
        init = f"{self.name}/init"
        self.pid = workspace.spawn(init, [*unshare, *daemon("node_init"), folder, *ours], cgroups=self._cgroups)
        workspace.wait_for(f"the namespaces of {self.name}", lambda: "isolated" in workspace.log(init))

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
        run(*self._enter(), program("ctr"), "--namespace=k8s.io", "images", "import", archive, env={"PATH": self._path})

    def _write(self, name, content):
        return self._workspace.write(f"{self.name}/{name}", content)

    def _spawn(self, name, *arguments):
        argv = [*self._enter(), program(name), *arguments]
        return self._workspace.spawn(f"{self.name}/{name}", argv, {"PATH": self._path}, self._cgroups)

    def _enter(self):
        return ["nsenter", *(f"--{option}=/proc/{self.pid}/ns/{file}" for option, file in _NAMESPACES.items())]
