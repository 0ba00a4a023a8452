"""Image layers that put the double and its libraries in /opt/double."""

import sysconfig
from pathlib import Path

from tests.harness.cluster.oci import Layer
from tests.harness.doubles.runtime_layers import _add_libraries

from .protos import PROTO, compile_proto
from .remote import PROGRAM

_PACKAGES = ("grpc", "grpc_reflection", "google/protobuf", "google/_upb", "yaml")


def grpc_layer():
    """gRPC, protobuf and PyYAML, from the environment that runs the tests."""
    layer, site = Layer(), Path(sysconfig.get_path("platlib"))
    files = [file for package in _PACKAGES for file in sorted((site / package).rglob("*")) if file.is_file()]
    for file in (*files, site / "typing_extensions.py"):
        layer.copy(Path("/opt/double") / file.relative_to(site), file)
    _add_libraries(layer, [file for file in files if file.suffix == ".so"])
    return layer.pack()


def ateapi_layer(proto=PROTO):
    layer = Layer()
    for source in sorted(PROGRAM.glob("*.py")):
        layer.file(f"/opt/double/{source.name}", source.read_bytes())
    layer.file("/opt/double/ateapi.pb", compile_proto(proto))
    return layer.pack()
