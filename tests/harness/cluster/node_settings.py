"""Configuration files of a node's programs."""

from .components import FEATURE_GATES
from .network import HUB_ADDRESS, POD_RANGE, pod_subnet
from .programs import cni_plugins

PAUSE_IMAGE = "localhost/pause:1"


def containerd(cni_folder):
    return f"""\
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
restrict_oom_score_adj = true  # Lowering the score needs a capability that root in a sandbox may lack.
disable_apparmor = true
cni = {{ bin_dir = "{cni_plugins()}", conf_dir = "{cni_folder}" }}
"""


def cni(number):
    bridge = {
        "type": "bridge",
        "bridge": "cni0",
        "isDefaultGateway": True,
        "hairpinMode": True,
        "ipam": {"type": "host-local", "subnet": pod_subnet(number)},
    }
    return {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}


def kubelet(ca_file):
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": ca_file}},
        "cgroupDriver": "cgroupfs",
        "clusterDNS": [HUB_ADDRESS],
        "clusterDomain": "cluster.local",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "failCgroupV1": False,
        "failSwapOn": False,
        "featureGates": FEATURE_GATES,
        "makeIPTablesUtilChains": False,
        "oomScoreAdj": 0,
        "protectKernelDefaults": True,
        "resolvConf": "",
        "volumePluginDir": "/var/lib/kubelet/volume-plugins",
        # A nearly full disk must cost neither pods nor images, which could not be pulled again.
        "evictionHard": {"memory.available": "100Mi"},
        "imageGCHighThresholdPercent": 100,
        "nodeStatusUpdateFrequency": "2s",
        "nodeStatusReportFrequency": "5m",  # Or the line above would set this too.
        "syncFrequency": "3s",  # How soon a mounted ConfigMap or Secret follows a change.
    }


def kube_proxy(kubeconfig):
    return {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "clientConnection": {"kubeconfig": kubeconfig},
        "clusterCIDR": POD_RANGE,
        "mode": "nftables",
        "nftables": {"minSyncPeriod": "100ms"},
        "oomScoreAdj": 0,
        # Zero leaves these machine-wide settings alone.
        "conntrack": {"maxPerCore": 0, "min": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
    }
