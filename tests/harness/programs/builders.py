"""Real image builders that keep their state in a scratch folder, and a stand-in for kind.

Each environment is merged over os.environ.
"""

import json
import os
import shlex
import shutil
import sys
from contextlib import closing, contextmanager

from tests.harness.cluster import program, why_no_nodes
from tests.harness.cluster.debian_packages import write_launcher
from tests.harness.cluster.isolation import Isolation
from tests.harness.cluster.processes import run
from tests.harness.cluster.workspace import DAEMONS, SYSTEM_PATH, Workspace

BUILDERS = ("docker", "podman", "buildah")
_RELAY_PORT = 1

# Listens in the network namespace of a process, where nft sends it every connection to 127.0.0.1, and carries each
# to the same port on the machine's loopback.
_RELAY = """
import ctypes, os, runpy, socket, sys, threading

relay, setns = runpy.run_path(sys.argv[1])["relay"], ctypes.CDLL(None).setns
SO_ORIGINAL_DST = 80
home, away = (os.open(f"/proc/{pid}/ns/net", os.O_RDONLY) for pid in ("self", sys.argv[2]))
if setns(away, 0):
    sys.exit("cannot enter the namespace")
listener = socket.create_server(("127.0.0.1", int(sys.argv[3])))
if setns(home, 0):
    sys.exit("cannot leave the namespace")
print("relaying", flush=True)
while True:
    client = listener.accept()[0]
    port = int.from_bytes(client.getsockopt(socket.SOL_IP, SO_ORIGINAL_DST, 16)[2:4], "big")
    threading.Thread(target=relay, args=(client, ("127.0.0.1", port))).start()
"""

_KIND = """
import json, pathlib, shutil, sys

folder, *arguments = sys.argv[1:]
with pathlib.Path(folder, "calls").open("a") as calls:
    print(json.dumps(arguments), file=calls)
if arguments[:2] == ["load", "image-archive"]:
    number = len(list(pathlib.Path(folder).glob("*.tar")))
    shutil.copy(arguments[2], pathlib.Path(folder, f"{number:03}.tar"))
"""


def why_no_builder(name):
    """Return why `running_builder(name, ...)` cannot run here, or None if it can."""
    if name not in BUILDERS:
        raise ValueError(f"{name!r} is not one of {BUILDERS}")
    reason = why_no_nodes()
    return reason and f"{name} is isolated as a node is, and {reason}"


def builder_folder(scratch):
    """The folder that must come first on PATH. It also hides the machine's own builders."""
    return scratch / "builder-bin"


def no_builder_environment(scratch):
    """The variables under which no builder works, and none of the user's logins is found."""
    folder = builder_folder(scratch)
    for made in (folder, scratch / "docker-config"):
        made.mkdir(parents=True, exist_ok=True)
    for name in BUILDERS:
        write_launcher(folder / name, ["/bin/sh", "-c", "echo 'turned off for this test' >&2; exit 1"])
    (scratch / "auth.json").write_text("{}")
    return {
        "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
        "DOCKER_HOST": f"unix://{scratch}/docker.sock",
        "DOCKER_CONFIG": str(scratch / "docker-config"),
        "REGISTRY_AUTH_FILE": str(scratch / "auth.json"),
        **dict.fromkeys(("DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_BUILDKIT", "BUILDX_BUILDER"), ""),
    }


@contextmanager
def running_builder(name, scratch):
    """Yield the variables under which `name` is the only builder that works. It reaches registries on 127.0.0.1."""
    if reason := why_no_builder(name):
        raise RuntimeError(reason)
    environment = no_builder_environment(scratch)
    if name == "docker":
        write_launcher(builder_folder(scratch) / name, [program(name)], DOCKER_HOST=environment["DOCKER_HOST"])
        with closing(Workspace()) as workspace:
            _start_dockerd(workspace, scratch, environment)
            yield environment
    else:
        _write_daemonless(name, scratch)
        yield environment


def recording_kind(scratch):
    """Put a `kind` into builder_folder(scratch) that loads nothing, and return its record."""
    record = KindRecord(scratch / "kind")
    for folder in (record.folder, builder_folder(scratch)):
        folder.mkdir(parents=True, exist_ok=True)
    write_launcher(builder_folder(scratch) / "kind", [sys.executable, "-I", "-c", _KIND, record.folder])
    return record


class KindRecord:
    def __init__(self, folder):
        self.folder = folder

    def calls(self):
        """The arguments of each call so far."""
        path = self.folder / "calls"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def archives(self):
        """A copy of each archive that was loaded, in order."""
        return sorted(self.folder.glob("*.tar"))


def _start_dockerd(workspace, scratch, environment):
    """In the namespaces of a node, where /run is its own and /var/lib is under `scratch`."""
    dockerd, state = program("dockerd"), scratch / "dockerd"
    shutil.rmtree(state, ignore_errors=True)
    state.mkdir()
    inside = Isolation(workspace, state, "init")
    _share_loopback(workspace, inside.pid)

    path = {"PATH": f"{dockerd.parent}:{program('containerd').parent}:{program('runc').parent}:{SYSTEM_PATH}"}
    # The containerd that dockerd would start by itself makes /opt/containerd.
    unwanted = ["io.containerd.internal.v1.opt", "io.containerd.grpc.v1.cri", "io.containerd.snapshotter.v1.aufs"]
    settings = workspace.write("containerd.toml", f"version = 2\ndisabled_plugins = {json.dumps(unwanted)}\n")
    inside.spawn("containerd", ["containerd", "--config", settings], path)
    workspace.wait_for("containerd", lambda: "successfully booted" in workspace.log("containerd"))
    settings = {
        "hosts": [environment["DOCKER_HOST"]],
        "containerd": "/run/containerd/containerd.sock",
        "deprecated-key-path": state / "key.json",
        "storage-driver": "vfs",
        "bridge": "none",
        "iptables": False,
    }
    command = [dockerd, "--config-file", workspace.write("daemon.json", settings)]
    # `container` keeps it from loading an AppArmor profile into the machine's kernel.
    inside.spawn("dockerd", command, path | {"container": "test"})
    workspace.wait_for("dockerd", lambda: "API listen on" in workspace.log("dockerd"))


def _share_loopback(workspace, pid):
    enter = ["nsenter", f"--net=/proc/{pid}/ns/net"]
    run(*enter, program("ip"), "link", "set", "lo", "up")
    chain = f"type nat hook output priority -100; ip daddr 127.0.0.1 meta l4proto tcp redirect to :{_RELAY_PORT};"
    run(*enter, program("nft"), "-f", "-", input=f"table ip relay {{\nchain output {{ {chain} }}\n}}\n")
    arguments = [DAEMONS / "relay.py", str(pid), str(_RELAY_PORT)]
    workspace.spawn("relay", [sys.executable, "-I", "-S", "-c", _RELAY, *arguments])
    workspace.wait_for("the relay", lambda: "relaying" in workspace.log("relay"))


def _write_daemonless(name, scratch):
    """As root they keep locks and caches in fixed places, so each command sees folders of ours there."""
    binary, home = program(name), scratch / name
    covered = ("/run", "/var/lib", "/var/cache", "/var/tmp", "/dev/shm")
    for folder in (*covered, "/.config/containers"):
        (home / folder[1:]).mkdir(parents=True, exist_ok=True)
    files = {
        "policy.json": json.dumps({"default": [{"type": "insecureAcceptAnything"}]}),
        "storage.conf": '[storage]\ndriver = "vfs"\ngraphroot = "/var/lib/storage"\nrunroot = "/run/storage"\n',
        # A name with no registry must fail here, and not go out.
        "registries.conf": '[[registry]]\nlocation = "docker.io"\nblocked = true\n',
        "containers.conf": (
            # Root in a sandbox may not raise its limits, which a RUN does by default.
            '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]\n'
            '[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\nlock_type = "file"\n'
            f'helper_binaries_dir = ["{program("netavark").parent}"]\n'
        ),
    }
    settings = home / ".config/containers"
    for file, text in files.items():
        (settings / file).write_text(text)
    covers = {folder: f"{home}{folder}" for folder in covered}
    # For a RUN, Podman starts a copy of itself with no variables, which does not find the libraries beside it.
    index = home / "ld.so.cache"
    run(*_covering(covers), "ldconfig", "-X", "-C", index, binary.parents[1] / "lib", env={"PATH": SYSTEM_PATH})
    write_launcher(
        builder_folder(scratch) / name,
        [*_covering(covers | {"/etc/ld.so.cache": str(index)}), binary],
        PATH=f"{binary.parent}:{SYSTEM_PATH}",
        HOME=str(home),
        XDG_CONFIG_HOME=str(settings.parent),
        CONTAINERS_CONF=str(settings / "containers.conf"),
        CONTAINERS_STORAGE_CONF=str(settings / "storage.conf"),
        CONTAINERS_REGISTRIES_CONF=str(settings / "registries.conf"),
        BUILDAH_ISOLATION="chroot",
        PODMAN_IGNORE_CGROUPSV1_WARNING="1",
    )


def _covering(covers):
    """The start of a command that sees each path of `covers` replaced."""
    mounts = [shlex.join(["mount", "--no-mtab", "--bind", cover, path]) for path, cover in covers.items()]
    return ["unshare", "--mount", "sh", "-c", " && ".join([*mounts, 'exec "$0" "$@"'])]
