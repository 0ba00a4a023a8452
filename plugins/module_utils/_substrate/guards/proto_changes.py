"""Whether records that one proto wrote mean the same to another. Additions and new names are harmless."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..._upstream.outline import Difference, Outline

_FIELD = re.compile(r"(\w+) \((?:optional )?(repeated )?(\S+)(?: in (\w+))?\)")
_SIDES = ("the installed version", "the new one")


@dataclass(frozen=True)
class _Member:
    """A field, or a number of an enum."""

    text: str
    names: frozenset[str]
    type: str = ""
    repeated: bool = False
    oneof: str = ""


class _Proto:
    def __init__(self, outline: Outline) -> None:
        self.kinds: dict[str, str] = {}
        self.members: dict[str, dict[str, _Member]] = defaultdict(dict)
        self.rpcs: dict[str, str] = {}
        for place, text in outline.items():
            word, subject, number = (*place.split(), "")[:3]
            if word == "rpc":
                self.rpcs[subject] = text
                continue
            self.kinds[subject] = "enum" if word == "value" else "message"
            if word == "value":
                self.members[subject][number] = _Member(text, _value_names(subject, text))
            elif word == "field" and (parts := _FIELD.fullmatch(text)):
                member = _Member(text, frozenset([parts[1]]), parts[3], bool(parts[2]), parts[4] or "")
                self.members[subject][number] = member


def proto_breaks(old: Outline, new: Outline) -> Iterator[tuple[str, str]]:
    """Each finding's name, and what differs."""
    return _Comparison(_Proto(old), _Proto(new)).breaks()


class _Comparison:
    def __init__(self, old: _Proto, new: _Proto) -> None:
        self._old, self._new = old, new
        # Each old type's name in the new proto.
        self._successors: dict[str, str] = {}
        for name in sorted(old.kinds.keys() & new.kinds.keys()):
            self._follow(name, name)
        for rpc in sorted(old.rpcs.keys() & new.rpcs.keys()):
            for before, after in zip(old.rpcs[rpc].split(), new.rpcs[rpc].split(), strict=False):
                self._follow(before, after)
        self._follow_unused()

    def breaks(self) -> Iterator[tuple[str, str]]:
        old, new = self._old, self._new
        for name, kind in old.kinds.items():
            if (now := new.kinds.get(name, kind)) != kind:
                yield name, Difference(f"type {name}", kind, now).describe(*_SIDES)
            else:
                yield from self._member_breaks(name, "value" if kind == "enum" else "field")
        for rpc, signature in old.rpcs.items():
            if [self._successors.get(word, word) for word in signature.split()] != new.rpcs.get(rpc, "").split():
                yield rpc, Difference(f"rpc {rpc}", signature, new.rpcs.get(rpc, "")).describe(*_SIDES)

    def _member_breaks(self, name: str, word: str) -> Iterator[tuple[str, str]]:
        before, after = self._old.members[name], self._new.members[self._successors.get(name, "")]
        shared = before.keys() & after.keys()
        for number, member in before.items():
            now = after.get(number)
            # A name that has left its number for another is no rename, whatever has taken its place.
            left = member.names - (now.names if now else frozenset())
            moved = next((other for other in after if left & after[other].names), "")
            fits = now and self._reads_alike(member, now)
            if moved or not fits or _rivals(before, number, shared) != _rivals(after, number, shared):
                text = Difference(f"{word} {name} {number}", member.text, now.text if now else "").describe(*_SIDES)
                yield f"{name}.{number}", f"{text}, which gives that name the number {moved}" if moved else text

    def _reads_alike(self, old: _Member, new: _Member) -> bool:
        was = self._successors.get(old.type, old.type), self._old.kinds.get(old.type), old.repeated, bool(old.oneof)
        return was == (new.type, self._new.kinds.get(new.type), new.repeated, bool(new.oneof))

    def _follow(self, old: str, new: str) -> None:
        """A type was renamed if it has gone, and a new one of its kind is used in its place."""
        olds, news = self._old.kinds, self._new.kinds
        if old in self._successors or old not in olds or olds[old] != news.get(new):
            return
        if old == new or (old not in news and new not in olds):
            self._successors[old] = new
            for number, member in self._old.members[old].items():
                if now := self._new.members[new].get(number):
                    self._follow(member.type, now.type)

    def _follow_unused(self) -> None:
        """A type that nothing leads to is known only by its members' names and numbers."""
        for old in self._old.kinds:
            for new in sorted(self._new.kinds.keys() - self._successors.values()):
                before, after = self._old.members[old], self._new.members[new]
                if all(number in after and before[number].names & after[number].names for number in before):
                    self._follow(old, new)


def _value_names(enum: str, text: str) -> frozenset[str]:
    """Without the enum's own name, which by convention starts each, and so is renamed with it."""
    prefix = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", enum.rpartition(".")[2]).upper() + "_"
    return frozenset(spelling for name in text.split(" or ") for spelling in (name, name.removeprefix(prefix)))


def _rivals(members: dict[str, _Member], number: str, among: set[str]) -> set[str]:
    """The fields that setting this one clears."""
    oneof = members[number].oneof
    return {other for other in among if oneof and members[other].oneof == oneof}
