"""Ansible's finder compiles a collection afresh on every run. Python's own loader keeps the bytecode."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader

from ansible.utils.collection_loader import AnsibleCollectionConfig

_PLUGINS = __name__.rpartition(".plugin_utils.")[0]
_OURS = (f"{_PLUGINS}.module_utils.", f"{_PLUGINS}.plugin_utils.")


class _WithBytecode:
    def find_spec(self, name: str, path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        if not (name.startswith(_OURS) and path):
            return None
        return FileFinder(path[0], (SourceFileLoader, [".py"])).find_spec(name)


def keep_bytecode() -> None:
    """Only Ansible's finder is overtaken. ansible-test, for one, has its own in front."""
    if (finder := AnsibleCollectionConfig.collection_finder) in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(finder), _WithBytecode())
