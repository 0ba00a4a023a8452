"""The npm packages of an Instance, held in memory."""

import gzip
import io
import json
import tarfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.harness.doubles import KIT

_TSCONFIG = "tsconfig.instance.json"
_COMPILER_OPTIONS = {
    "target": "ES2022",
    "module": "NodeNext",
    **dict.fromkeys(("strict", "noUncheckedIndexedAccess", "verbatimModuleSyntax"), True),
    **dict.fromkeys(("allowImportingTsExtensions", "noEmit", "skipLibCheck"), True),
}
_ZOD = 'export const z = { object: (shape) => ({ shape }), string: () => ({ type: "string" }) };\n'


@dataclass
class Package:
    """`manifest` is the package.json, and `files` maps every other path to its text."""

    manifest: dict
    files: dict = field(default_factory=dict)

    @property
    def name(self):
        return self.manifest["name"]

    def contents(self):
        return {"package.json": json.dumps(self.manifest, indent=2) + "\n", **self.files}

    def tarball(self):
        """As `npm pack` lays it out, and the same bytes every time."""
        raw = io.BytesIO()
        with tarfile.open(fileobj=raw, mode="w") as tar:
            for path, text in sorted(self.contents().items()):
                member = tarfile.TarInfo(f"package/{path}")
                member.size = len(text.encode())
                tar.addfile(member, io.BytesIO(text.encode()))
        return gzip.compress(raw.getvalue(), mtime=0)


def library(name, code, version="1.0.0", **manifest):
    """A package of one ES module."""
    return Package(
        {"name": name, "version": version, "type": "module", "main": "index.js", **manifest}, {"index.js": code}
    )


def kit_packages():
    """jr2's two packages, and enough of their dependencies for there to be a closure to strip."""
    cli, orchestrator = _from_kit("@jr2/cli"), _from_kit("@jr2/orchestrator")
    version = orchestrator.manifest["version"]
    orchestrator.files |= _read(Path(__file__).parent / "src", "src/")
    orchestrator.files[_TSCONFIG] = json.dumps({"compilerOptions": _COMPILER_OPTIONS})
    orchestrator.manifest |= {
        "type": "module",
        "exports": {".": "./src/index.ts", "./internal": "./src/internal.ts", f"./{_TSCONFIG}": f"./{_TSCONFIG}"},
        "dependencies": {"@jr2/agent-protocol": version, "xstate": "^5.18.0"},
    }
    protocol = "export const defineEvent = (event) => event;\n"
    return [
        cli,
        orchestrator,
        library("@jr2/agent-protocol", protocol, version, dependencies={"zod": "^4.4.3"}),
        library("xstate", "export const assign = (fields) => fields;\n", "5.18.0"),
        library("zod", _ZOD, "4.4.3"),
    ]


def _from_kit(name):
    files = _read(KIT / name)
    return Package(json.loads(files.pop("package.json")), files)


def _read(folder, prefix=""):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {prefix + path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in paths}
