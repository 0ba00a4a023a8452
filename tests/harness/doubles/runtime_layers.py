"""Image layers that hold this machine's Python, and Envoy."""

import os
import re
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


def envoy_layer():
    layer = Layer()
    layer.copy("/usr/local/bin/envoy", program("envoy"), 0o755)
    _add_libraries(layer, [program("envoy")])
    return layer.pack()


def _add_libraries(layer, binaries):
    listing = run("ldd", *binaries, check=False).stdout
    for name, path in sorted(set(re.findall(r"^\t(?:(\S+) => )?(/\S+) \(0x", listing, re.MULTILINE))):
        # The loader is named by its full path, and it searches /usr/lib for the rest.
        layer.copy(Path("/usr/lib") / (name or path), Path(path), 0o755)
