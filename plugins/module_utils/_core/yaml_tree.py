"""Builds documents from a YAML parser's events, without recursion, and measures aliases without expanding them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .bounds import DEEPEST, HOLDS_ITSELF, MOST_REPEATED, TOO_DEEP, TOO_REPETITIVE, safe_path, weight
from .libraries import may_be_missing
from .scalars import Unquoted, as_ax_reads, as_kubectl_reads

with may_be_missing():
    import yaml

_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = ("!", f"{_TAG}str", f"{_TAG}timestamp")
_TAGGED_TYPES = {
    f"{_TAG}null": (type(None),),
    f"{_TAG}bool": (bool,),
    f"{_TAG}int": (int,),
    f"{_TAG}float": (int, float),
}
_BAD_TAG = "has a tag that is unknown or does not fit its value. Quote a value that starts with !"
_MERGE = object()


@dataclass(frozen=True)
class Dialect:
    scalar: Callable[[str], Unquoted | str | None]
    # Otherwise a repeated key is refused, and a map's own key wins over a merged one wherever it stands.
    later_key_wins: bool


KUBECTL = Dialect(as_kubectl_reads, later_key_wins=True)
AX = Dialect(as_ax_reads, later_key_wins=False)


class Malformed(Exception):
    def __init__(self, problem: str, event: Any) -> None:
        what, stop, advice = problem.partition(". ")
        super().__init__(f"{what} at line {event.start_mark.line + 1}{stop}{advice}")


class _Node(NamedTuple):
    value: Any
    # With its aliases expanded.
    size: int
    levels: int


@dataclass(slots=True)
class _Open:
    """A map or a list whose end has not come yet."""

    value: Any
    anchor: str | None = None
    size: int = 1
    levels: int = 0
    # The key that waits for its value.
    key: Any = None
    own_keys: set[str] = field(default_factory=set)


class TreeBuilder:
    def __init__(self, dialect: Dialect, restore: Callable[[str], str]) -> None:
        """`restore` is applied to the text of every scalar."""
        self._dialect, self._restore = dialect, restore
        self._open = [_Open([])]
        self._anchors: dict[str, _Node | _Open] = {}
        self._repeated = 0
        self.overriding_lines: list[int] = []

    def build(self, events: Iterable[Any]) -> list[Any]:
        for event in events:
            kind = type(event)
            if kind is yaml.ScalarEvent:
                self._scalar(event)
            elif kind is yaml.MappingStartEvent:
                self._start({}, "map", event)
            elif kind is yaml.SequenceStartEvent:
                self._start([], "seq", event)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._end(event)
            elif kind is yaml.AliasEvent:
                self._alias(event)
            elif kind is yaml.DocumentEndEvent:
                self._anchors.clear()
        documents: list[Any] = self._open[0].value
        return documents

    def path(self) -> str:
        """Of the map or list that was being read."""
        return safe_path(len(each.value) if isinstance(each.value, list) else each.key for each in self._open[:-1])

    def _scalar(self, event: Any) -> None:
        typed, parent = self._restore(event.value), self._open[-1]
        is_plain = event.tag is None and not event.style
        value = self._dialect.scalar(typed) if is_plain else typed if event.tag is None else self._tagged(typed, event)
        if event.anchor:
            self._anchors[event.anchor] = _Node(value, weight(typed), 0)
        if parent.key is None and isinstance(parent.value, dict):
            parent.key = _MERGE if typed == "<<" and (is_plain or event.tag == f"{_TAG}merge") else typed
            parent.size += weight(typed) - 1
        elif value is not None or len(self._open) > 1:
            self._add(value, weight(typed), 0, event)

    def _tagged(self, typed: str, event: Any) -> Any:
        if event.tag in _TEXT_TAGS or event.tag == f"{_TAG}merge":
            return typed
        value = self._dialect.scalar(typed)
        meaning = value.meaning if isinstance(value, Unquoted) else value
        if type(meaning) not in _TAGGED_TYPES.get(event.tag, ()):
            raise Malformed(_BAD_TAG, event)
        return value

    def _start(self, empty: Any, tag: str, event: Any) -> None:
        if event.tag not in (None, "!", _TAG + tag):
            raise Malformed(_BAD_TAG, event)
        if len(self._open) > DEEPEST:
            raise Malformed(TOO_DEEP, event)
        self._open.append(_Open(empty, event.anchor))
        if event.anchor:
            self._anchors[event.anchor] = self._open[-1]

    def _end(self, event: Any) -> None:
        done = self._open.pop()
        if done.anchor and self._anchors[done.anchor] is done:
            self._anchors[done.anchor] = _Node(done.value, done.size, done.levels + 1)
        self._add(done.value, done.size, done.levels + 1, event)

    def _alias(self, event: Any) -> None:
        node = self._anchors.get(event.anchor)
        if node is None:
            raise Malformed("has an alias with no anchor before it. Quote a value that starts with *", event)
        if isinstance(node, _Open):
            raise Malformed(HOLDS_ITSELF, event)
        self._repeated += node.size
        if self._repeated > MOST_REPEATED:
            raise Malformed(TOO_REPETITIVE, event)
        if len(self._open) - 1 + node.levels > DEEPEST:
            raise Malformed(TOO_DEEP, event)
        self._add(*node, event)

    def _add(self, value: Any, size: int, levels: int, event: Any) -> None:
        parent = self._open[-1]
        parent.size += size
        parent.levels = max(parent.levels, levels)
        if isinstance(parent.value, list):
            parent.value.append(value)
        elif parent.key is None:
            if not isinstance(value, str | Unquoted):
                raise Malformed("has a key that is not text. Is a {{ template }} left in it?", event)
            parent.key = value if isinstance(value, str) else value.typed
        else:
            if parent.key is _MERGE:
                self._merge(parent, value, event)
            else:
                self._set(parent, parent.key, value, event)
                parent.own_keys.add(parent.key)
            parent.key = None

    def _set(self, parent: _Open, key: str, value: Any, event: Any) -> None:
        if key in parent.own_keys:
            # One object's data must not pass for another's, since only a Secret's is hidden.
            is_another_object = key == "kind" and len(self._open) == 2 and parent.value[key] != value
            if is_another_object or not self._dialect.later_key_wins:
                raise Malformed("repeats a key (is a --- missing?)", event)
            if parent.value[key] != value:
                self.overriding_lines.append(event.start_mark.line + 1)
        parent.value[key] = value

    def _merge(self, parent: _Open, given: Any, event: Any) -> None:
        maps = given if isinstance(given, list) else [given]
        if not all(isinstance(each, dict) for each in maps):
            raise Malformed("merges something that is not a map", event)
        for key, value in {key: value for each in reversed(maps) for key, value in each.items()}.items():
            if self._dialect.later_key_wins or key not in parent.own_keys:
                self._set(parent, key, value, event)
