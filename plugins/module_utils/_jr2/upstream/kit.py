"""The two files of upstream's that a converge needs, read at run time."""

from __future__ import annotations

import json
import shutil
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..._core.cache import cache_dir
from ..._core.errors import Failure
from ..._core.inputs import Input
from ..._core.scalars import meanings
from ..._kube.manifests import parse_documents
from ..._kube.objects import Object, dig
from .release import VERSION

MANIFEST = ("cli", "manifests/operator.yaml")
PROGRAM = ("orchestrator", "src/custodian.lua")
_PACK_SECONDS = 180


@dataclass(frozen=True)
class Kit:
    manifest: str = ""
    program: str = ""

    def operator_objects(self) -> list[Object]:
        source = Input(self.manifest, "The Kit's operator.yaml")
        objects: list[Object] = meanings(parse_documents(source))
        for body in objects:
            if not (dig(body, "apiVersion") and dig(body, "kind") and dig(body, "metadata", "name")):
                source.complain("holds something that is not a Kubernetes object")
        source.finish()
        for body in objects:
            body.pop("status", None)
            body["metadata"].pop("creationTimestamp", None)
        return objects


def load_kit(kit_path: Path | None, instance_path: Path | None) -> Kit:
    if kit_path is None and instance_path is not None and (instance_path / "node_modules/@jr2/cli").exists():
        kit_path = instance_path / "node_modules"
    folder = kit_path or _fetched()
    return Kit(_read(folder, *MANIFEST), _read(folder, *PROGRAM))


def kit_files(kit: Kit) -> dict[str, str]:
    """A folder that `jr2_kit_path` takes, by path."""
    files = {}
    for (package, path), text in ((MANIFEST, kit.manifest), (PROGRAM, kit.program)):
        files[f"@jr2/{package}/package.json"] = json.dumps({"name": f"@jr2/{package}", "version": VERSION}) + "\n"
        files[f"@jr2/{package}/{path}"] = text
    return files


def _read(folder: Path, package: str, path: str) -> str:
    installed, tarball = folder / "@jr2" / package, folder / f"jr2-{package}-{VERSION}.tgz"
    if not tarball.exists():
        tarball = next(folder.glob(f"jr2-{package}-*.tgz"), tarball)
    origin = installed if installed.exists() else tarball
    if not origin.exists():
        raise Failure(f"jr2_kit_path: {folder} has neither @jr2/{package} nor {tarball.name}")
    try:
        description, content = (_member(origin, name).decode("utf-8-sig") for name in ("package.json", path))
        version = json.loads(description)["version"]
    except (OSError, EOFError, tarfile.TarError, KeyError, ValueError, TypeError) as error:
        raise Failure(f"jr2_kit_path: cannot read package.json and {path} from {origin}: {error}") from None
    if version != VERSION:
        raise Failure(f"jr2_kit_path: {origin} is @jr2/{package} {version}, and jr2_version is {VERSION}")
    return content


def _member(origin: Path, name: str) -> bytes:
    if origin.is_dir():
        return (origin / name).read_bytes()
    with tarfile.open(origin) as archive:
        member = archive.extractfile(f"package/{name}")
        return member.read() if member else b""


def _fetched() -> Path:
    """By the user's own npm, which knows their registry and login."""
    folder = cache_dir("kits", VERSION)
    packages = [package for package, _ in (MANIFEST, PROGRAM)]
    if all((folder / f"jr2-{package}-{VERSION}.tgz").exists() for package in packages):
        return folder
    specs = [f"@jr2/{package}@{VERSION}" for package in packages]
    advice = f"Set it to a node_modules folder with {' and '.join(specs)}, or to a folder with their tarballs"
    npm = shutil.which("npm")
    if npm is None:
        raise Failure(f"jr2_kit_path: is unset, and there is no npm to fetch jr2's packages with. {advice}")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        command = [npm, "pack", "--ignore-scripts", "--silent", *specs]
        try:
            subprocess.run(
                command, cwd=scratch, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PACK_SECONDS, check=True
            )
        except subprocess.SubprocessError:
            raise Failure(f"jr2_kit_path: is unset, and `npm pack {' '.join(specs)}` failed. {advice}") from None
        for tarball in Path(scratch).glob("*.tgz"):
            tarball.replace(folder / tarball.name)
    return folder
