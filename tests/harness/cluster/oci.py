"""Container images made without a container engine, as OCI archives."""

import hashlib
import io
import json
import platform
import tarfile
from pathlib import PurePosixPath

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_MEDIA = "application/vnd.oci.image"


class Layer:
    """A tar file built in memory. Everything belongs to root, and missing parent folders are added."""

    def __init__(self):
        self._entries = {}

    def folder(self, path, mode=0o755):
        self._add(path, type=tarfile.DIRTYPE, mode=mode)

    def file(self, path, content, mode=0o644, mtime=0):
        self._add(path, content.encode() if isinstance(content, str) else content, mode=mode, mtime=mtime)

    def copy(self, path, source, mode=0o644):
        # Python trusts a compiled file only while its source keeps the same time.
        self.file(path, source.read_bytes(), mode, int(source.stat().st_mtime))

    def link(self, path, target):
        self._add(path, type=tarfile.SYMTYPE, linkname=target, mode=0o777)

    def pack(self):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as tar:
            for info, content in self._entries.values():
                tar.addfile(info, io.BytesIO(content))
        return packed.getvalue()

    def _add(self, path, content=b"", **attributes):
        path = PurePosixPath(str(path).lstrip("/"))
        if path.parent.name and path.parent not in self._entries:
            # A cache below /tmp puts programs there, and an upper layer's mode for it wins.
            self.folder(path.parent, 0o1777 if path.parent.name == "tmp" else 0o755)
        info = tarfile.TarInfo(str(path))
        info.size = len(content)
        for name, value in attributes.items():
            setattr(info, name, value)
        self._entries[path] = info, content


def write_image(path, name, layers, **config):
    """Write the image `name` from packed layers. `config` takes the specification's keys, such as Cmd and User."""
    archive = Layer()
    return _write_archive(path, archive, [_named(_add_image(archive, layers, config), name)])


def write_pinned_images(path, images):
    """Write `{key: (repository, layers, config)}` as one archive. Returns each key's reference, with its digest."""
    archive, references, entries = Layer(), {}, []
    for key, (repository, layers, config) in images.items():
        entry = _add_image(archive, layers, config)
        references[key] = f"{repository}@{entry['digest']}"
        entries.append(_named(entry, references[key]))
    _write_archive(path, archive, entries)
    return references


def _named(entry, name):
    return entry | {"annotations": {"io.containerd.image.name": name}}


def _add_image(archive, layers, config):
    def blob(kind, content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = hashlib.sha256(content).hexdigest()
        archive.file(f"blobs/sha256/{digest}", content)
        return {"mediaType": f"{_MEDIA}.{kind}", "digest": f"sha256:{digest}", "size": len(content)}

    stored = [blob("layer.v1.tar", layer) for layer in layers]
    settings = {
        "os": "linux",
        "architecture": _ARCHITECTURES[platform.machine()],
        "config": {"Env": ["PATH=/usr/local/bin:/usr/bin:/bin"], **config},
        "rootfs": {"type": "layers", "diff_ids": [layer["digest"] for layer in stored]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{_MEDIA}.manifest.v1+json",
        "config": blob("config.v1+json", settings),
        "layers": stored,
    }
    return blob("manifest.v1+json", manifest)


def merge_archives(path, archives):
    """Write one archive with the images of all, and a single copy of each layer that they share."""
    merged, manifests, seen = Layer(), [], set()
    for archive in archives:
        with tarfile.open(archive) as tar:
            manifests += json.load(tar.extractfile("index.json"))["manifests"]
            for member in tar:
                if member.isfile() and member.name.startswith("blobs/") and member.name not in seen:
                    seen.add(member.name)
                    merged.file(member.name, tar.extractfile(member).read())
    return _write_archive(path, merged, manifests)


def _write_archive(path, blobs, manifests):
    blobs.file("index.json", json.dumps({"schemaVersion": 2, "manifests": manifests}))
    blobs.file("oci-layout", json.dumps({"imageLayoutVersion": "1.0.0"}))
    path.write_bytes(blobs.pack())
    return path
