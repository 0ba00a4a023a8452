"""Reads a user's YAML or JSON text into documents. No message quotes the text, which can hold a secret."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable
from typing import Any

from .bounds import TOO_DEEP, OutOfBounds, check_bounds
from .inputs import Input
from .libraries import may_be_missing
from .yaml_tree import Dialect, Malformed, TreeBuilder

with may_be_missing():
    import yaml

_NOT_UTF8 = re.compile("[\0\ud800-\udfff]")
_CONTROL = re.compile("[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_SEPARATORS = "\x85\u2028\u2029"
# libyaml takes these for line breaks, and drops the spaces around them. That is right only where a program has
# written one as a line break, and then it has no space before it, and indentation or another break after it.
_SEPARATOR_IN_TEXT = re.compile(f"(?<=[ \t])[{_SEPARATORS}]+|[{_SEPARATORS}]+(?![{_SEPARATORS}\n]|  )")

_LIKELY_CAUSES = (
    (" *\t", ". Indent it with plain spaces only"),
    (".*[\xa0\u2007\u202f\u3000]", ". A space there is not a plain one, as happens in text from a web page"),
    ("```", ". Remove the Markdown fence"),
)


def read_yaml(source: Input, dialect: Dialect) -> list[Any] | None:
    """The documents that are not empty, or None after a complaint. Numbers and booleans in them are `Unquoted`."""
    # Files that were joined each bring their own mark.
    text = source.value.removeprefix("\ufeff").replace("\n\ufeff", "\n")
    if _NOT_UTF8.search(text):
        source.complain("is not UTF-8 text. Save the file as UTF-8")
        return None
    try:
        return _from_json(text, dialect) or _from_yaml(text, dialect, source)
    except OutOfBounds as error:
        source.holding(None, source.path + error.path).complain(error.problem)
        return None


def _from_json(text: str, dialect: Dialect) -> list[Any]:
    """YAML refuses some JSON, such as an emoji as two escapes. What fails here is left for YAML to read or explain."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError
        return found

    number = dialect.scalar
    decoder = json.JSONDecoder(
        object_pairs_hook=without_repeats, parse_int=number, parse_float=number, parse_constant=str
    )
    documents, rest = [], text.strip(" \t\r\n")
    with contextlib.suppress(ValueError, RecursionError):
        while rest.startswith(("{", "[")):
            document, end = decoder.raw_decode(rest)
            documents.append(document)
            rest = rest[end:].lstrip(" \t\r\n")
    if rest:
        return []
    check_bounds(documents)
    return documents


def _from_yaml(text: str, dialect: Dialect, source: Input) -> list[Any] | None:
    shielded, restore = _shield_separators(text)
    builder = TreeBuilder(dialect, restore)
    try:
        documents = builder.build(yaml.parse(shielded, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except Malformed as error:
        source.holding(None, source.path + builder.path()).complain(str(error))
    except yaml.YAMLError as error:
        source.complain(_syntax_problem(shielded, error, builder.path().partition(".")[2]))
    else:
        if lines := builder.overriding_lines:
            source.caution(
                f"sets a key a second time at line {lines[0]}, and as for kubectl the later value counts. "
                "Remove one of them, or add a missing ---"
            )
        return documents
    return None


def _shield_separators(text: str) -> tuple[str, Callable[[str], str]]:
    """Swaps them for private-use characters that the text has neither as such nor as escapes."""
    if not any(separator in text for separator in _SEPARATORS):
        return text, str
    taken = set(text) | {chr(int(code, 16)) for code in re.findall(r"\\U000([fF][0-9a-fA-F]{4})", text)}
    unused = (chr(code) for code in range(0xF0000, 0x110000) if chr(code) not in taken)
    stand_ins = "".join(next(unused) for _ in _SEPARATORS)
    there, back = str.maketrans(_SEPARATORS, stand_ins), str.maketrans(stand_ins, _SEPARATORS)
    return _SEPARATOR_IN_TEXT.sub(lambda found: found[0].translate(there), text), lambda value: value.translate(back)


def _syntax_problem(text: str, error: yaml.YAMLError, field: str) -> str:
    if isinstance(error, yaml.reader.ReaderError) and (found := _CONTROL.search(text)):
        line = text.count("\n", 0, found.start()) + 1
        return f"has a control character at line {line}. Write it as an escape between double quotes"
    if (mark := getattr(error, "problem_mark", None)) is None:
        return "is not valid YAML"
    if "nesting depth" in str(getattr(error, "problem", "")):  # libyaml's own limit, met while it looks ahead.
        return f"{TOO_DEEP} at line {mark.line + 1}"
    lines = text.splitlines()
    index = min(mark.line, len(lines) - 1)
    suspects = (lines[index], lines[max(index - 1, 0)])  # A key that did not end is noticed on the next line.
    advice = next((words for line in suspects for sign, words in _LIKELY_CAUSES if re.match(sign, line)), "")
    return f"is not valid YAML at line {index + 1}{field and f', in {field}'}{advice}"
