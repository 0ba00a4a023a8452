"""A double of Substrate's API server. For another store, import this and call `serve(options, store)`."""

import argparse
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import grpc
from ateapi_cluster import TokenCheck, follow_pods
from ateapi_control import Control
from ateapi_store import MemoryStore
from ateapi_world import World
from google.protobuf import json_format, message_factory
from grpc_reflection.v1alpha import reflection_pb2
from kubernetes_client import Kubernetes
from rpc_server import Refusal, RpcServer


def option_parser():
    parser = argparse.ArgumentParser()
    parser.add_argument("--descriptors", default=str(Path(__file__).with_name("ateapi.pb")))
    parser.add_argument("--listen", default="0.0.0.0:443")
    parser.add_argument("--http", default="0.0.0.0:9090", help="/readyz, /healthz and the test's orders")
    parser.add_argument("--tls-cert", required=True)
    parser.add_argument("--tls-key", required=True)
    parser.add_argument("--issuer", default="https://kubernetes.default.svc")
    parser.add_argument("--kubernetes")
    parser.add_argument("--kubernetes-ca")
    parser.add_argument("--kubernetes-token", help="may create TokenReviews")
    parser.add_argument("--follow-pods", action="store_true", help="needs to list and watch pods and WorkerPools")
    return parser


def serve(options, store):
    server = RpcServer(Path(options.descriptors).read_bytes())
    kubernetes = Kubernetes(options.kubernetes, options.kubernetes_ca, options.kubernetes_token)
    world = World(store)
    control = Control(world)
    server.authenticate, server.rejects_unknown_fields = TokenCheck(kubernetes, options.issuer), True

    def atomic(function, settle=True):
        def run(*arguments, **named):
            with store.transaction():
                result = function(*arguments, **named)
                if settle:
                    world.build_golden_snapshots()
                return result

        return run

    rpcs = {name: atomic(getattr(control, name), "Create" in name) for name in dir(control) if name[0].isupper()}
    for service in ("ateapi.Control", "ateapi.Debug"):
        server.add_service(service, SimpleNamespace(**rpcs))
    _add_reflection(server)
    server.orders |= {name: atomic(order) for name, order in _orders(server, world, control).items()}
    if options.follow_pods:
        threading.Thread(target=_repeat, args=(atomic(lambda: follow_pods(kubernetes, world)),), daemon=True).start()
    pair = Path(options.tls_key).read_bytes(), Path(options.tls_cert).read_bytes()
    server.serve(options.listen, options.http, grpc.ssl_server_credentials([pair]))


def _orders(server, world, control):
    def add_template(document):
        message = message_factory.GetMessageClass(server.pool.FindMessageTypeByName("ateapi.ActorTemplate"))()
        fields = json_format.MessageToDict(json_format.ParseDict(document, message), preserving_proto_field_name=True)
        return control.CreateActorTemplate({"actor_template": fields})

    def golden(mode, error="the golden actor crashed", looks=0):
        world.golden_mode, world.golden_error, world.golden_looks = mode, error, looks

    def rpc(name, **request):
        return getattr(control, name)(request)

    return {
        "records": world.store.list,
        "add_atespace": lambda name: control.CreateAtespace({"atespace": {"metadata": {"name": name}}}),
        "add_template": add_template,
        "golden": golden,
        **{name: getattr(world, name) for name in ("seed_actor", "repoint", "add_tag")},
        "delete": lambda kind, name: world.store.delete(kind, name),
        "rpc": rpc,
        "largest_page": lambda size: setattr(control, "largest_page", size),
        "more_defaults": lambda fields: setattr(control, "more_defaults", fields),
        "probe_path": lambda path: setattr(control, "probe_path", path),
        "issuer": lambda url: setattr(server.authenticate, "issuer", url),
        "longest_token_lifetime": lambda: server.authenticate.longest_lifetime,
        **{name: getattr(world, name) for name in ("add_worker", "remove_worker", "add_actor", "set_state")},
    }


def _add_reflection(server):
    def describe(symbol):
        reply = reflection_pb2.ServerReflectionResponse()
        try:
            server.pool.FindFileContainingSymbol(symbol)
        except KeyError:
            reply.error_response.error_code = grpc.StatusCode.NOT_FOUND.value[0]
        else:  # The file comes before its imports.
            files = (file.SerializeToString() for file in reversed(server.files))
            reply.file_descriptor_response.file_descriptor_proto.extend(files)
        return reply.SerializeToString()

    def stream(questions, context):
        for raw in questions:
            symbol = reflection_pb2.ServerReflectionRequest.FromString(raw).file_containing_symbol
            yield server.answer("ServerReflectionInfo", "", context, lambda symbol=symbol: describe(symbol))

    for version in ("v1", "v1alpha"):
        handlers = {"ServerReflectionInfo": grpc.stream_stream_rpc_method_handler(stream)}
        server.add_handlers(f"grpc.reflection.{version}.ServerReflection", handlers)


def _repeat(step):
    while True:
        try:
            step()
        except (OSError, Refusal) as error:
            print(f"cannot follow the pods: {error}", file=sys.stderr, flush=True)
        time.sleep(0.5)


if __name__ == "__main__":
    serve(option_parser().parse_args(), MemoryStore())
