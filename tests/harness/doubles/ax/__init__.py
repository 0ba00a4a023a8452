"""A double of AX's server. It shares no code with the collection, and was never run beside upstream's.

Besides the orders of every `Remote`, it takes these, with which a test plays `ax apply`: `put(document=)`, Tasks too;
`delete(kind=, atespace=, name=)`; `records(kind=)`; and `flush()`, as when Redis loses its data.
`sandbox(atespace=, name=)` is what a Task got when it was last put: its `egress`, its `folders`, and the Models' keys
in its `template_env`.
"""

import contextlib
import tempfile
from pathlib import Path

from tests.harness.cluster.oci import Layer
from tests.harness.doubles.ateapi import compile_proto
from tests.harness.doubles.ateapi.remote import PROGRAM, on_loopback

AX_PROTO = Path(__file__).with_name("ax.proto").read_text()
AX_PROTO_PATH = "pkg/apis/v1alpha1/ax.proto"
_SERVER = Path(__file__).with_name("ax_server.py")


@contextlib.contextmanager
def local_ax(proto=AX_PROTO):
    with tempfile.NamedTemporaryFile() as descriptors:
        Path(descriptors.name).write_bytes(compile_proto(proto, "ax.proto"))
        with on_loopback(_SERVER, f"--descriptors={descriptors.name}") as remote:
            yield remote


def ax_layer():
    """Above `grpc_layer()`, for `python3 /opt/double/ax_server.py`."""
    layer = Layer()
    for source in (_SERVER, PROGRAM / "rpc_server.py"):
        layer.file(f"/opt/double/{source.name}", source.read_bytes())
    layer.file("/opt/double/ax.pb", compile_proto(AX_PROTO, "ax.proto"))
    return layer.pack()
