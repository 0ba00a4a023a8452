"""Finds the documents in what a user gave: maps, YAML or JSON text, and lists of these."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, ClassVar

import yaml

from ..._core.inputs import Input

_TAG = "tag:yaml.org,2002:"


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """YAML 1.2, as AX reads it: `no`, `010`, `12:30` and dates stay text, and `1e-3` is a number."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != f"{_TAG}merge":
                if key.value in seen:
                    raise _RepeatedKey(problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


class _RepeatedKey(yaml.MarkedYAMLError):
    pass


for _kind, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"0|-?[1-9][0-9]*",
    "float": r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(_TAG + _kind, re.compile(f"(?:{_pattern})$"), None)


def read_documents(source: Input) -> Iterator[Input]:
    if isinstance(source.value, str):
        yield from _from_text(source)
    elif isinstance(source.value, list):
        for item in source.items():
            yield from read_documents(item)
    elif isinstance(source.value, dict):
        yield source
    else:
        source.complain("must be a document, or YAML text that holds documents")


def _from_text(source: Input) -> Iterator[Input]:
    text = source.value.removeprefix("\ufeff")
    if "\0" in text:
        source.complain("is not UTF-8 text. Save the file as UTF-8")
        return
    try:
        documents = [document for document in _parse(text) if document is not None]
    except yaml.YAMLError as error:  # Its own message quotes the text, which can hold a secret.
        mark = getattr(error, "problem_mark", None)
        trouble = "repeats a key (is a --- missing?)" if isinstance(error, _RepeatedKey) else "is not valid YAML"
        source.complain(trouble + (f" at line {mark.line + 1}" if mark else ""))
        return
    except (ValueError, RecursionError):
        source.complain("is not valid YAML: it is not UTF-8, a value does not fit its tag, or it holds itself")
        return
    # An empty file must not read as an empty list, which would remove every record.
    if not documents or not all(isinstance(document, dict | list) for document in documents):
        source.complain("holds no document. To read a file, use lookup('ansible.builtin.file', PATH)")
        return
    yield from read_documents(Input(documents[0] if len(documents) == 1 else documents, source.path, source.problems))


def _parse(text: str) -> list[Any]:
    try:
        documents = list(yaml.load_all(text, _Loader))
    except yaml.scanner.ScannerError as error:
        try:  # JSON writes an emoji as two escapes, which YAML refuses.
            return [json.loads(text)]
        except ValueError:
            raise error from None
    json.dumps(documents, default=str, skipkeys=True)  # Refuses an anchor inside itself.
    return documents
