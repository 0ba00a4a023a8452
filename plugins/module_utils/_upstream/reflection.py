"""Asks a server for the proto that it was built from."""

from __future__ import annotations

from .._core.errors import Failure
from .._core.libraries import may_be_missing
from .channel import Channel, RpcError
from .outline import Outline, outline_of

with may_be_missing():
    from google.protobuf.descriptor_pb2 import FileDescriptorProto
    from grpc_reflection.v1alpha import reflection_pb2


def reflected_outline(channel: Channel, service: str) -> Outline:
    question = reflection_pb2.ServerReflectionRequest(file_containing_symbol=service).SerializeToString()
    for version in ("v1", "v1alpha"):  # Their messages are the same.
        try:
            reply = channel.ask_stream(f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo", question)
        except RpcError as error:
            if error.code != "UNIMPLEMENTED":
                raise
            continue
        files = reflection_pb2.ServerReflectionResponse.FromString(reply).file_descriptor_response.file_descriptor_proto
        if not files:
            raise Failure(f"{channel.title} does not serve {service}. Check that this address is its API.")
        return outline_of(map(FileDescriptorProto.FromString, files))
    raise Failure(
        f"{channel.title} serves no gRPC reflection, so its API cannot be compared with the source's proto. "
        "Check that this address is its API, and that no proxy in between blocks reflection."
    )
