"""Finds the documents in what a user gave: maps, YAML or JSON text, and lists of these."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.inputs import Input
from ..._core.yaml_text import read_yaml
from ..._core.yaml_tree import AX


def read_documents(source: Input, *, in_text: bool = False) -> Iterator[Input]:
    if isinstance(source.value, str) and not in_text:
        yield from _from_text(source)
    elif isinstance(source.value, list):
        for item in source.items():
            yield from read_documents(item, in_text=in_text)
    elif isinstance(source.value, dict):
        yield source
    else:
        source.complain("must be a document, or YAML text that holds documents")


def _from_text(source: Input) -> Iterator[Input]:
    documents = read_yaml(source, AX)
    if documents is None:
        return
    # An empty file must not read as an empty list, which would remove every record.
    if not documents or not all(isinstance(document, dict | list) for document in documents):
        source.complain("holds no document. To read a file, use lookup('ansible.builtin.file', PATH)")
        return
    yield from read_documents(source.holding(documents[0] if len(documents) == 1 else documents), in_text=True)
