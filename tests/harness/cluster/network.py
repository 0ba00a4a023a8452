"""A cluster's private network: a bridge in a namespace of its own, with no route to anywhere else."""

from .components import SERVICE_RANGE
from .processes import run
from .programs import program
from .workspace import daemon

HUB_ADDRESS = "10.200.0.1"
API_SERVICE_ADDRESS = "10.96.0.1"
POD_RANGE = "10.244.0.0/16"


def node_address(number):
    return f"10.200.0.{10 + number}"


def pod_subnet(number):
    return f"10.244.{number}.0/24"


class Network:
    """The control plane runs at the hub. Its API server's `port` is also served on the machine's loopback."""

    def __init__(self, workspace, port):
        self._workspace = workspace
        self._hub = workspace.spawn("relay", [*daemon("relay"), HUB_ADDRESS, str(port)])
        workspace.wait_for("the network namespace", lambda: "isolated" in workspace.log("relay"))
        _configure(
            self._hub,
            "link set lo up",
            # Without an address of its own a bridge borrows a port's, which changes as nodes join.
            "link add lan address 02:00:00:00:00:01 type bridge",
            f"address add {HUB_ADDRESS}/24 dev lan",
            "link set lan up",
        )

    def spawn(self, name, argv):
        """Start a process at the hub."""
        return self._workspace.spawn(name, [*_enter(self._hub), *argv])

    def connect(self, pid, number, numbers):
        """Plug in node `number` of `numbers`, whose network namespace is that of process `pid`."""

        def route(to):
            return f"route add {pod_subnet(to)} via {node_address(to)}"

        _configure(
            self._hub,
            f"link add node{number} type veth peer name eth0 netns {pid}",
            f"link set node{number} master lan up",
            route(number),
        )
        _configure(
            pid,
            "link set lo up",
            f"address add {node_address(number)}/24 dev eth0",
            "link set eth0 up",
            # A packet needs some route before kube-proxy's rules can redirect it.
            f"route add {SERVICE_RANGE} dev eth0",
            *(route(other) for other in numbers if other != number),
        )


def _enter(pid):
    return ["nsenter", f"--net=/proc/{pid}/ns/net"]


def _configure(pid, *commands):
    run(*_enter(pid), program("ip"), "-batch", "-", input="\n".join(commands) + "\n")
