"""Builds the repository and the images of both versions, once for each state of their sources."""

import hashlib
import json
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.harness.cluster.busybox import busybox_layer
from tests.harness.cluster.cache import cached
from tests.harness.cluster.oci import Layer, write_pinned_images
from tests.harness.doubles.ateapi import PROTO_PATH, ateapi_layer, grpc_layer, make_repository
from tests.harness.doubles.names import PROGRAMS
from tests.harness.doubles.runtime_layers import python_layer

from .layers import cryptography_layer, postgres_layer
from .source import MIGRATIONS, STORE, source_files

_HERE = Path(__file__).parent
_REGISTRY = "localhost/substrate"
_SCRIPTS = {
    **{"podcertcontroller": "signer", "atecontroller": "controller", "envoy-dataplane": "atenet"},
    **{name: name for name in ("ateapi", "atelet", "atenet")},
    "ateom-gvisor": "",
}
IMAGE_NAMES = tuple(_SCRIPTS)


@dataclass(frozen=True)
class Build:
    archive: Path
    # The `substrate_*` variables that name each version's source and images.
    old: dict
    new: dict


def build():
    folder = cached(f"substrate/{_recipe_digest()}", _fill)
    return Build(folder / "images.tar", **json.loads((folder / "versions.json").read_text()))


def _recipe_digest():
    folders = (_HERE, _HERE.parent / "ateapi")
    files = sorted(path for folder in folders for path in folder.rglob("*.*") if path.suffix != ".pyc")
    files.append(_HERE.parent / "runtime_layers.py")
    return hashlib.sha256(sys.version.encode() + b"".join(map(Path.read_bytes, files))).hexdigest()[:16]


def _fill(draft, final):
    busybox = busybox_layer()
    python = [busybox, python_layer(), grpc_layer(), cryptography_layer()]
    images = {"postgres": (f"{_REGISTRY}/postgres", [busybox, postgres_layer()], {})}
    versions = {}
    for version in ("old", "new"):
        files = source_files(version)
        commit, tree = make_repository(draft / "repository", files)
        versions[version] = {
            "substrate_source": str(final / "repository"),
            "substrate_commit": commit,
            "substrate_tree": tree,
        }
        shared = [*python, ateapi_layer(files[PROTO_PATH]), _programs(version, files)]
        for name, script in _SCRIPTS.items():
            layers = [*(shared if script else [busybox]), _entry_point(name, script, f"{version} commit={commit}")]
            config = {"Entrypoint": [f"/ko-app/{name}"], "Env": ["PATH=/ko-app:/usr/local/bin:/bin"]}
            images[version, name] = (f"{_REGISTRY}/{name}", layers, config)
    references = write_pinned_images(draft / "images.tar", images)
    for version, variables in versions.items():
        built = {name: references[version, name] for name in _SCRIPTS}
        variables["substrate_images"] = {**built, "postgres": references["postgres"]}
    (draft / "versions.json").write_text(json.dumps(versions))


def _programs(version, files):
    layer = Layer()
    for source in (*sorted((_HERE / "programs").glob("*.py")), PROGRAMS / "serving.py", PROGRAMS / "startup.py"):
        layer.file(f"/opt/double/{source.name}", source.read_bytes())
    layer.file("/opt/double/build.json", json.dumps({"name": version}))
    for path, text in files.items():
        if path.startswith(MIGRATIONS):
            layer.file(f"/opt/double/migrations/{Path(path).name}", text)
    for name, content in STORE.items():
        layer.file(f"/opt/double/store/{name}", content)
    return layer.pack()


def _entry_point(name, script, identity):
    command = f'python3 -E -B /opt/double/{script}.py "$@"' if script else "sleep 2147483647"
    lines = (
        "#!/bin/sh",
        f'[ "$1" = --version ] && exec echo {identity}',
        'trap "exit 0" TERM',
        f"{command} &",
        "wait $!",
    )
    layer = Layer()
    layer.file(f"/ko-app/{name}", "\n".join(lines), 0o755)
    return layer.pack()
