"""Proto identity. An outline is plain JSON data, so it can be stored, and compared with no gRPC library.

Its keys are places, such as `field ateapi.Container 6`, and its values say what is there. Comments, options, file names
and the order of declarations are not part of it.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from google.protobuf.descriptor_pb2 import (
        DescriptorProto,
        EnumDescriptorProto,
        FieldDescriptorProto,
        FileDescriptorProto,
    )

Outline = dict[str, str]
WELL_KNOWN = "google/protobuf/"


@dataclass(frozen=True)
class Difference:
    place: str
    # Each is empty where that side has nothing at the place.
    first: str
    second: str

    @property
    def is_addition(self) -> bool:
        """What the first side wrote or sent still means the same to the second."""
        return not self.first

    def describe(self, first: str, second: str) -> str:
        return f"{self.place}: {self.first or 'absent'} in {first}, {self.second or 'absent'} in {second}"


def outline_of(files: Iterable[FileDescriptorProto]) -> Outline:
    return dict(sorted(row for file in files if not file.name.startswith(WELL_KNOWN) for row in _file(file)))


def identity_of(outline: Outline) -> str:
    return "sha256:" + hashlib.sha256(json.dumps(outline, sort_keys=True).encode()).hexdigest()


def differences(first: Outline, second: Outline) -> list[Difference]:
    """Fields come first, as they say the most."""
    places = sorted(first.keys() | second.keys(), key=lambda place: (not place.startswith("field"), place))
    found = (Difference(place, first.get(place, ""), second.get(place, "")) for place in places)
    return [difference for difference in found if difference.first != difference.second]


def _file(file: FileDescriptorProto) -> Iterator[tuple[str, str]]:
    yield from _types(file.package, file.message_type, file.enum_type)
    for service in file.service:
        for rpc in service.method:
            request = ("stream " if rpc.client_streaming else "") + rpc.input_type.lstrip(".")
            reply = ("stream " if rpc.server_streaming else "") + rpc.output_type.lstrip(".")
            yield f"rpc {file.package}.{service.name}/{rpc.name}", f"{request} -> {reply}"


def _types(
    scope: str, messages: Iterable[DescriptorProto], enums: Iterable[EnumDescriptorProto]
) -> Iterator[tuple[str, str]]:
    for enum in enums:
        for number in {value.number for value in enum.value}:
            names = sorted(value.name for value in enum.value if value.number == number)
            yield f"value {scope}.{enum.name} {number}", " or ".join(names)
    for message in messages:
        name = f"{scope}.{message.name}"
        yield f"message {name}", "present"
        for field in message.field:
            yield f"field {name} {field.number}", _field(message, field)
        yield from _types(name, message.nested_type, message.enum_type)


def _field(message: DescriptorProto, field: FieldDescriptorProto) -> str:
    words = [field.type_name.lstrip(".") or field.Type.Name(field.type).removeprefix("TYPE_").lower()]
    if field.label == field.LABEL_REPEATED:
        words.insert(0, "repeated")
    if field.proto3_optional:
        words.insert(0, "optional")
    elif field.HasField("oneof_index"):
        words.append(f"in {message.oneof_decl[field.oneof_index].name}")
    return f"{field.name} ({' '.join(words)})"
