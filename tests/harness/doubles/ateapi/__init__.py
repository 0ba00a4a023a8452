"""A double of Substrate's gRPC API server. It shares no code with the collection, and was never run beside upstream's.

On loopback, with any cluster:

    with local_ateapi(cluster) as api:  # api.endpoint is host:port
        api.add_atespace(name="billing")

In a pod, build an image of `[busybox_layer(), python_layer(), grpc_layer(), ateapi_layer()]`, run
`python3 /opt/double/ateapi_server.py --tls-cert F --tls-key F`, and give orders through `in_pod(cluster, ...)`.
`program/ateapi_server.py` lists the options, `program/ateapi_store.py` says how to plug in a store, and `Remote`
lists the orders.
"""

from .layers import ateapi_layer, grpc_layer
from .local import local_ateapi, trust_objects
from .protos import PROTO, PROTO_PATH, compile_proto, make_repository
from .remote import Remote, in_pod

__all__ = [
    "PROTO",
    "PROTO_PATH",
    "Remote",
    "ateapi_layer",
    "compile_proto",
    "grpc_layer",
    "in_pod",
    "local_ateapi",
    "make_repository",
    "trust_objects",
]
