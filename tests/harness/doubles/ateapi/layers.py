"""Image layers that put the double and its libraries in /opt/double."""

from tests.harness.cluster.oci import Layer
from tests.harness.doubles.runtime_layers import packages_layer

from .protos import PROTO, compile_proto
from .remote import PROGRAM


def grpc_layer():
    return packages_layer("grpc", "grpc_reflection", "google/protobuf", "google/_upb", "yaml", "typing_extensions.py")


def ateapi_layer(proto=PROTO):
    layer = Layer()
    for source in sorted(PROGRAM.glob("*.py")):
        layer.file(f"/opt/double/{source.name}", source.read_bytes())
    layer.file("/opt/double/ateapi.pb", compile_proto(proto))
    return layer.pack()
