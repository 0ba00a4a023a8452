"""An Instance folder as `npm install` would leave it, made without Node or a registry."""

import base64
import hashlib
import json
import shutil
from pathlib import Path

from .packages import kit_packages

EXAMPLE = Path(__file__).parents[4] / "examples/instance"


def make_instance(dest, *, config=None, workflows=None, packages=()):
    """Write the example Instance at `dest` and return its path.

    `config` replaces jr2.config.ts, and is its text or the data that it exports. `workflows` replaces all Workflows,
    and maps each name to its TypeScript. `packages` are further production dependencies, or replace one of the Kit's.
    """
    dest = Path(dest)
    left_out = ["node_modules", "package-lock.json", ".env*", *([] if workflows is None else ["workflows"])]
    shutil.copytree(EXAMPLE, dest, ignore=shutil.ignore_patterns(*left_out), dirs_exist_ok=True)
    if config is not None:
        text = config if isinstance(config, str) else f"export default {json.dumps(config, indent=2)};\n"
        write_files(dest, {"jr2.config.ts": text})
    write_files(dest, {f"workflows/{name}.ts": text for name, text in (workflows or {}).items()})
    install(dest, packages)
    return dest


def write_files(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")


def install(folder, further=()):
    """In place of `npm install`. Each package is a tarball under vendor/, so that `npm ci` needs only the folder."""
    dest, packages = Path(folder), {package.name: package for package in (*kit_packages(), *further)}
    manifest = json.loads((dest / "package.json").read_text())
    # The example's compiler would have to come from a registry.
    manifest["devDependencies"] = {name: spec for name, spec in manifest["devDependencies"].items() if name in packages}
    locked = {}
    (dest / "vendor").mkdir(exist_ok=True)
    for name, package in packages.items():
        path, tarball = f"vendor/{name.lstrip('@').replace('/', '-')}.tgz", package.tarball()
        (dest / path).write_bytes(tarball)
        write_files(dest / "node_modules" / name, package.contents())
        is_dev = name in manifest["devDependencies"]
        manifest["devDependencies" if is_dev else "dependencies"][name] = f"file:{path}"
        locked[f"node_modules/{name}"] = {
            "resolved": f"file:{path}",
            "integrity": "sha512-" + base64.b64encode(hashlib.sha512(tarball).digest()).decode(),
            **{key: package.manifest[key] for key in ("version", "dependencies", "bin") if key in package.manifest},
            **({"dev": True} if is_dev else {}),
        }
    root = {key: manifest[key] for key in ("name", "dependencies", "devDependencies")}
    lock = {"name": manifest["name"], "lockfileVersion": 3, "requires": True, "packages": {"": root, **locked}}
    write_files(dest, {"package.json": json.dumps(manifest, indent=2), "package-lock.json": json.dumps(lock, indent=2)})
