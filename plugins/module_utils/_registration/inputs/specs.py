"""The argument specs of the modules for one kind. It imports no library, so it loads where one is missing."""

from __future__ import annotations

from ..._core.specs import CLUSTER_OPTIONS, Spec

_SERVER: Spec = {
    **CLUSTER_OPTIONS,
    "endpoint": {"type": "str"},
    "source": {"type": "str", "no_log": True},
    "commit": {"type": "str"},
    "tree": {"type": "str"},
    "name": {"type": "str"},
    "atespace": {"type": "str"},
}
INFO_OPTIONS = _SERVER
RECORD_OPTIONS: Spec = {
    **_SERVER,
    "owner": {"type": "str", "required": True},
    "definition": {"type": "raw", "no_log": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "adopt": {"type": "bool", "default": False},
    "wait": {"type": "bool", "default": True},
}
