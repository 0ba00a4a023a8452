"""The files of a repository shaped like upstream's, and the sandbox assets that it names."""

import hashlib
from pathlib import Path

from tests.harness.cluster.oci import Layer
from tests.harness.doubles.ateapi import PROTO, PROTO_PATH

MANIFESTS = "manifests/ate-install"
MIGRATIONS = "cmd/ateapi/internal/store/atepg/migrations"
_FOLDER = Path(__file__).with_name("source")
# What the new version changes, beside its second migration: (file, text, what follows it).
_ADDITIONS = (
    (PROTO_PATH, "repeated Limits limits = 1;", " string note = 2;"),
    (
        f"{MANIFESTS}/generated/ate.dev_workerpools.yaml",
        "selector: {type: string}\n",
        f"{' ' * 16}observedBy: {{type: string}}\n",
    ),
    (
        f"{MANIFESTS}/generated/role.yaml",
        "rules:\n",
        "  - {apiGroups: [ate.dev], resources: [sandboxconfigs], verbs: [list, watch]}\n",
    ),
)


def _archive():
    layer = Layer()
    layer.file("runsc", "the double's runsc", 0o755)
    layer.file("gvisor-bin/helper", "the double's helper", 0o755)
    return layer.pack()


STORE = {"gvisor.tar": _archive(), "runsc": b"a runsc in one file"}
ARCHIVE, RUNSC = (hashlib.sha256(content).hexdigest() for content in STORE.values())
SINGLE_FILE_CONFIG = {
    "name": "gvisor-single",
    "spec": {
        "pauseImage": "localhost/pause@sha256:0",
        "assets": {name: {"runsc": {"url": "gs://double/runsc", "sha256": RUNSC}} for name in ("amd64", "arm64")},
    },
}


def source_files(version="old"):
    """`{path: text}` of the version `old` or `new`."""
    files = {str(path.relative_to(_FOLDER)): path.read_text() for path in sorted((_FOLDER / MANIFESTS).rglob("*.yaml"))}
    files = {path: text.replace("ARCHIVE_SHA256", ARCHIVE) for path, text in files.items()}
    migrations = sorted((_FOLDER / "migrations").iterdir())[: 1 if version == "old" else 2]
    files |= {PROTO_PATH: PROTO, **{f"{MIGRATIONS}/{path.name}": path.read_text() for path in migrations}}
    for path, text, addition in _ADDITIONS if version == "new" else ():
        assert text in files[path]
        files[path] = files[path].replace(text, text + addition)
    return files
