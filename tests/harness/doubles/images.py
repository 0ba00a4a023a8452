"""The doubles' container images."""

import hashlib
import sys
from pathlib import Path

from tests.harness import cluster
from tests.harness.cluster.busybox import busybox_layer
from tests.harness.cluster.cache import cached
from tests.harness.cluster.oci import Layer, write_image

from .names import BUSYBOX_IMAGE, CUSTODIAN_IMAGE, KIT_VERSION, PROGRAMS, PROVIDER_IMAGE, REGISTRY
from .runtime_layers import debian_layer, envoy_layer, node_layer, python_layer

_PYTHON = "/usr/local/bin/python3 -E -B"
_NONROOT = "65532:65532"


def build_images():
    """Return the archives of all the images, to give to NodeCluster.load_images."""
    return sorted(cached(f"images/{_recipe_digest()}", lambda draft, _: _build(draft)).glob("*.tar"))


def _recipe_digest():
    here, cluster_folder = Path(__file__).parent, Path(cluster.__file__).parent
    sources = [
        *(here / f"{name}.py" for name in ("images", "names", "runtime_layers")),
        *(cluster_folder / f"{name}.py" for name in ("busybox", "oci", "programs")),
        *sorted(PROGRAMS.glob("*.py")),
    ]
    return hashlib.sha256(sys.version.encode() + b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]


def _build(folder):
    busybox, python, debian = busybox_layer(), python_layer(), debian_layer()

    def image(name, entrypoint, user, scripts, *extra_layers):
        top = Layer()
        for source in sorted(PROGRAMS.glob("*.py")):
            top.file(f"/opt/double/{source.name}", source.read_bytes())
        for path, text in scripts.items():
            top.file(path, text, 0o755)
        archive = folder / f"{name.rpartition('/')[2].partition(':')[0]}.tar"
        write_image(archive, name, [busybox, python, *extra_layers, top.pack()], Entrypoint=[entrypoint], User=user)

    write_image(folder / "busybox.tar", BUSYBOX_IMAGE, [busybox], Cmd=["sh"])
    orchestrator = {"/orchestrator": _double("orchestrator", f"--kit-version={KIT_VERSION}")}
    image(f"{REGISTRY}/jr2-orchestrator:{KIT_VERSION}", "/orchestrator", "", orchestrator, debian, node_layer())
    image(f"{REGISTRY}/jr2-operator:{KIT_VERSION}", "/manager", _NONROOT, {"/manager": _double("manager")})
    image(f"{REGISTRY}/jr2-harness:{KIT_VERSION}", "/opt/jr2/bin/harness", "1000:1000", _harness_scripts(), debian)
    image(PROVIDER_IMAGE, "/provider", _NONROOT, {"/provider": _double("provider")})
    image(CUSTODIAN_IMAGE, "/custodian", _NONROOT, {"/custodian": _supervised("/usr/local/bin/envoy")}, envoy_layer())


def _harness_scripts():
    return {
        "/opt/jr2/bin/harness": _double("harness"),
        "/opt/jr2/bin/effector": _double("effector"),
        # A check pod runs "tini -- node provider-preflight.ts", so each word of that has to work.
        "/opt/jr2/bin/tini": _supervised("", first='[ "$1" = -- ] && shift\n'),
        "/opt/jr2/bin/node": '#!/bin/sh\nexec /bin/sh "$@"\n',
        "/opt/jr2/src/provider-preflight.ts": f'exec {_PYTHON} /opt/double/preflight.py "$@"\n',
    }


def _double(name, options=""):
    return _supervised(f"{_PYTHON} /opt/double/{name}.py {options}")


def _supervised(command, first=""):
    # Process 1 ignores SIGTERM until it sets a handler. A shell sets one at once; a slow starter could miss the
    # signal and sit out a grace period of ten minutes.
    return f'#!/bin/sh\ntrap "exit 0" TERM INT\n{first}{command} "$@" &\nwait $!\n'
