"""Seeded properties of the compatibility check, on random protos that are changed in one known way."""

import copy
import itertools
import random

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.guards.compatibility import proto_changes
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.schema import Schema
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorSet

SEEDS = range(100)
SCALARS = (Field.TYPE_STRING, Field.TYPE_BYTES, Field.TYPE_INT32, Field.TYPE_BOOL)


class Proto:
    """Each type is `{name, parent, is_enum, members}`, and a field's `type` is a scalar or such a type."""

    def __init__(self, seed):
        self.chance, self.count = random.Random(seed), 0
        self.types, self.rpcs = [], []
        for is_enum in (False, False, True, *(self.chance.random() < 0.3 for _ in range(4))):
            self.add_type(is_enum)
        for owner in self.types:
            for _ in range(self.chance.randint(2, 5)):
                self.add_member(owner)
        self.add_rpc()

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def of_kind(self, is_enum):
        return [each for each in self.types if each["is_enum"] == is_enum]

    def add_type(self, is_enum):
        parent = self.chance.choice([None, None, *self.of_kind(False)])
        self.types.append({"name": self.fresh("Type"), "parent": parent, "is_enum": is_enum, "members": []})
        return self.types[-1]

    def add_member(self, owner):
        member = {"name": self.fresh("m"), "number": self.free_number(owner)}
        member |= {"type": self.chance.choice([*SCALARS, *self.types]), "repeated": self.chance.random() < 0.2}
        owner["members"].append(member)

    def add_rpc(self):
        self.rpcs.append((self.fresh("Call"), *self.chance.choices(self.of_kind(False), k=2)))

    def free_number(self, owner):
        return self.chance.choice(sorted(set(range(1, 40)) - {member["number"] for member in owner["members"]}))

    def full_name(self, each):
        return f"{self.full_name(each['parent']) if each['parent'] else 'p'}.{each['name']}"

    def outline(self):
        """Through protobuf's own pool, which refuses a proto that is not valid."""
        files = FileDescriptorSet()
        file = files.file.add(name="p.proto", package="p", syntax="proto3")
        made = {}
        for each in self.types:
            scope = made[id(each["parent"])] if each["parent"] else file
            if each["is_enum"]:
                enum, prefix = scope.enum_type.add(name=each["name"]), each["name"].upper()
                enum.value.add(name=f"{prefix}_UNSPECIFIED", number=0)
                for member in each["members"]:
                    enum.value.add(name=f"{prefix}_{member['name'].upper()}", number=member["number"])
                continue
            message = made[id(each)] = (scope.nested_type if each["parent"] else file.message_type).add(
                name=each["name"]
            )
            for member in each["members"]:
                label = Field.LABEL_REPEATED if member["repeated"] else Field.LABEL_OPTIONAL
                field, kind = (
                    message.field.add(name=member["name"], number=member["number"], label=label),
                    member["type"],
                )
                if isinstance(kind, dict):
                    field.type = Field.TYPE_ENUM if kind["is_enum"] else Field.TYPE_MESSAGE
                    field.type_name = f".{self.full_name(kind)}"
                else:
                    field.type = kind
        service = file.service.add(name="Control")
        for name, request, reply in self.rpcs:
            service.method.add(
                name=name, input_type=f".{self.full_name(request)}", output_type=f".{self.full_name(reply)}"
            )
        return Schema(files.SerializeToString()).outline

    def is_used(self, wanted):
        """By an RPC, directly or not."""
        reached = [each for _, *pair in self.rpcs for each in pair]
        for each in reached:
            fields = () if each["is_enum"] else (member["type"] for member in each["members"])
            reached += [kind for kind in fields if isinstance(kind, dict) and not any(kind is r for r in reached)]
        return any(each is wanted for each in reached)


def add(proto):
    for _ in range(proto.chance.randint(1, 4)):
        proto.add_member(proto.add_type(proto.chance.random() < 0.5))
        proto.add_member(proto.chance.choice(proto.types))
    proto.add_rpc()


def rename(proto, spared=()):
    """Of a type that nothing uses, the name or the members' names must stay, or nothing would show which it is."""
    members = proto.chance.random() < 0.5
    for each in proto.types:
        if proto.chance.random() < 0.5 and (not members or (proto.is_used(each) and not has_children(proto, each))):
            each["name"] = proto.fresh("Type")
        for member in each["members"] if members else ():
            if proto.chance.random() < 0.5 and not any(member is kept for kept in spared):
                member["name"] = proto.fresh("m")


def has_children(proto, parent):
    return any(each["parent"] is parent for each in proto.types)


def renumber(proto, owner):
    member = proto.chance.choice(owner["members"])
    member["number"] = proto.free_number(owner)
    return [member]


def renumber_and_fill_the_gap(proto, owner):
    member = proto.chance.choice(owner["members"])
    owner["members"].append({**member, "name": proto.fresh("m")})
    member["number"] = proto.free_number(owner)
    return [member]


def swap(proto, owner):
    """Only the names change places, so that no type gives it away."""
    first, second = proto.chance.sample(owner["members"], 2)
    first["name"], second["name"] = second["name"], first["name"]
    return [first, second]


def insert_and_shift(proto, owner):
    members = sorted(owner["members"], key=lambda member: member["number"])
    owner["members"].append({**members[-1], "number": 50})
    for earlier, later in reversed(list(itertools.pairwise(members))):
        later["name"] = earlier["name"]
    members[0]["name"] = proto.fresh("m")
    return list(owner["members"])


def remove(proto, owner):
    owner["members"].pop(proto.chance.randrange(len(owner["members"])))
    return []


def names_found(old, new):
    return [found.name for found in proto_changes(old.outline(), new.outline())]


@pytest.mark.parametrize("changes", [(add,), (rename,), (rename, add)], ids=["add", "rename", "both"])
def test_additions_and_pure_renames_pass(changes):
    differed = 0
    for seed in SEEDS:
        old = Proto(seed)
        new = copy.deepcopy(old)
        for change in changes:
            change(new)
        differed += old.outline() != new.outline()
        assert names_found(old, new) == [], seed
    assert differed > 0.9 * len(SEEDS)


@pytest.mark.parametrize("is_enum", [False, True], ids=["field", "value"])
@pytest.mark.parametrize("change", [renumber, renumber_and_fill_the_gap, swap, insert_and_shift, remove])
def test_a_changed_number_is_found_alone_and_among_renames(change, is_enum):
    for seed in SEEDS:
        old = Proto(seed)
        new = copy.deepcopy(old)
        owner = new.chance.choice(new.of_kind(is_enum))
        name, moved = new.full_name(owner), change(new, owner)
        assert {found.rpartition(".")[0] for found in names_found(old, new)} == {name}, seed
        rename(new, moved)
        assert name in {found.rpartition(".")[0] for found in names_found(old, new)}, seed


@pytest.mark.parametrize("renamed", [False, True])
def test_a_type_that_changes_its_kind_is_found(renamed):
    tried = 0
    for seed in SEEDS:
        old = Proto(seed)
        in_rpcs = [each for _, *pair in old.rpcs for each in pair]
        for index, each in enumerate(old.types):
            if has_children(old, each) or any(each is other for other in in_rpcs) or index % 3 != seed % 3:
                continue
            new, name, tried = copy.deepcopy(old), old.full_name(each), tried + 1
            new.types[index] |= {"is_enum": not each["is_enum"], "name": "Other" if renamed else each["name"]}
            assert any(name in (found, found.rpartition(".")[0]) for found in names_found(old, new)), seed
    assert tried > len(SEEDS)


def test_a_field_that_changes_its_kind_is_found_and_no_other():
    for seed in SEEDS:
        old = Proto(seed)
        new = copy.deepcopy(old)
        owner = new.chance.choice(new.of_kind(False))
        member = new.chance.choice(owner["members"])
        if seed % 4:
            member["type"] = new.chance.choice([kind for kind in (*SCALARS, *new.types) if kind is not member["type"]])
        else:
            member["repeated"] = not member["repeated"]
        assert names_found(old, new) == [f"{new.full_name(owner)}.{member['number']}"], seed
