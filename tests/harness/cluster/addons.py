"""DNS and storage for a cluster with nodes. Both are plain processes, so a new cluster has no pods."""

from .network import HUB_ADDRESS
from .programs import program
from .workspace import daemon

_PROVISIONER = "tests.agentinfra.invalid/local"
STORAGE_CLASSES = [
    {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": name, "annotations": {"storageclass.kubernetes.io/is-default-class": default}},
        "provisioner": _PROVISIONER,
        "volumeBindingMode": "WaitForFirstConsumer",
    }
    for name, default in (("standard", "true"), ("fast", "false"))
]


def provisioner(workspace, kubeconfig):
    return [*daemon("provisioner"), _PROVISIONER, kubeconfig, workspace.folder / "volumes"]


def dns(workspace, kubeconfig):
    # There is no forwarder: a name outside the cluster does not exist.
    corefile = f"""\
cluster.local in-addr.arpa {{
  bind {HUB_ADDRESS}
  errors
  kubernetes {{
    kubeconfig {kubeconfig} test
    ttl 1
  }}
}}
. {{
  bind {HUB_ADDRESS}
  template ANY ANY {{
    rcode NXDOMAIN
  }}
}}
"""
    return [program("coredns"), "-conf", workspace.write("Corefile", corefile)]
