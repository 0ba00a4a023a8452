"""Image layers that hold this machine's Python, Envoy, and the tools of jr2's base image."""

import compileall
import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

from tests.harness.cluster import program
from tests.harness.cluster.oci import Layer
from tests.harness.cluster.processes import run

_UNUSED = re.compile(
    r"(site|dist)-packages|config-.*|tests?|idlelib|tkinter|turtledemo|ensurepip|lib2to3|distutils|pydoc_data|venv"
    r"|(_test|_tkinter|_ctypes_test|_curses|_g?dbm|_xx|xx|readline|nis).*\.so|.*\.opt-\d\.pyc|sitecustomize.*"
)


def python_layer():
    layer = Layer()
    interpreter = Path(sys.executable).resolve()
    layer.copy("/usr/local/bin/python3", interpreter, 0o755)
    library = Path(sysconfig.get_path("stdlib"))
    binaries = [interpreter]
    for folder, folders, files in os.walk(library):
        folders[:] = sorted(name for name in folders if not _UNUSED.fullmatch(name))
        for file in (Path(folder, name) for name in sorted(files) if not _UNUSED.fullmatch(name)):
            layer.copy(Path("/usr/local", sys.platlibdir, library.name, file.relative_to(library)), file)
            if file.suffix == ".so":
                binaries.append(file)
    _add_libraries(layer, binaries)
    return layer.pack()


def packages_layer(*patterns):
    """Python libraries from the environment that runs the tests, beside the doubles' programs."""
    layer, site, files = Layer(), Path(sysconfig.get_path("platlib")), []
    for pattern in patterns:
        (path,) = site.glob(pattern)
        if path.is_dir():  # pip has not compiled it, and a pod would at every start.
            compileall.compile_dir(path, quiet=1)
        files += filter(Path.is_file, [path, *sorted(path.rglob("*"))])
    for file in files:
        layer.copy(Path("/opt/double") / file.relative_to(site), file)
    _add_libraries(layer, [file for file in files if file.suffix == ".so"])
    return layer.pack()


def envoy_layer():
    layer = Layer()
    layer.copy("/usr/local/bin/envoy", program("envoy"), 0o755)
    _add_libraries(layer, [program("envoy")])
    return layer.pack()


def debian_layer():
    """dash and GNU tar, ahead of BusyBox's on the PATH. Its tar does not notice a file that changes."""
    layer = Layer()
    tools = {"sh": Path(shutil.which("dash")), "tar": Path(shutil.which("tar"))}
    for name, path in tools.items():
        layer.copy(f"/usr/bin/{name}", path, 0o755)
    _add_libraries(layer, tools.values())
    return layer.pack()


def node_layer():
    """The Node of jr2's images. Its own libraries stay apart, since Python has others of the same names."""
    layer, prefix = Layer(), program("node").parent.parent
    layer.copy("/opt/node/bin/node", prefix / "bin/node", 0o755)
    layer.link("/usr/local/bin/node", "/opt/node/bin/node")
    for name, path in _libraries([prefix / "bin/node"]):
        layer.copy(Path("/opt/node/lib" if path.is_relative_to(prefix) else "/usr/lib") / name, path, 0o755)
    return layer.pack()


def _add_libraries(layer, binaries):
    for name, path in _libraries(binaries):
        layer.copy(Path("/usr/lib") / name, path, 0o755)


def _libraries(binaries):
    """The loader is named by its full path, and it searches /usr/lib for the rest."""
    listing = run("ldd", *binaries, check=False).stdout
    found = sorted(set(re.findall(r"^\t(?:(\S+) => )?(/\S+) \(0x", listing, re.MULTILINE)))
    return [(name or path, Path(path)) for name, path in found]
