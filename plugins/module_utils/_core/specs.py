"""Argument specs that several modules share. It imports no library, so it loads where one is missing."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

try:
    # Plain data, which does not import the `kubernetes` client.
    from ansible_collections.kubernetes.core.plugins.module_utils.args_common import AUTH_ARG_SPEC
except ImportError:  # The action says so.
    AUTH_ARG_SPEC = {}

Spec = dict[str, dict[str, Any]]

# Not every release of kubernetes.core hides a kubeconfig, which can hold keys.
CONNECTION_OPTIONS: Spec = {
    name: {"type": "str", **option, **({"no_log": True} if name == "kubeconfig" else {})}
    for name, option in AUTH_ARG_SPEC.items()
}

# In place of a kubeconfig's paths the action can pass `{"paths": paths, DECRYPTED: {path: content as base64}}`.
DECRYPTED = "decrypted by the action"
VAULT_HEADER = b"$ANSIBLE_VAULT;"
PRIVATE_AGE_KEY = re.compile(r"AGE-SECRET-KEY-\w*", re.IGNORECASE)

CLUSTER_OPTIONS: Spec = {**CONNECTION_OPTIONS, "cluster_uid": {"type": "str"}, "timeout": {"type": "raw"}}

# For the modules behind the roles. Their action fills both, so that no secret is ever a task's argument.
ROLE_OPTIONS: Spec = {
    "variables": {"type": "dict", "default": {}, "no_log": True},
    "controller": {"type": "dict", "default": {}, "no_log": True},
}


# For a playbook that must know, before its first write, that a later platform will not refuse.
REFUSE_ONLY: Spec = {"refuse_only": {"type": "bool", "default": False}}


def expanded(path: str | os.PathLike[str]) -> Path:
    """`Path.expanduser` raises for an unknown user, where the file is simply missing."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def is_a_path(kubeconfig: str) -> bool:
    """Or several, and not the content, which a message about a missing file would show. Nor its base64."""
    if re.fullmatch(r"\w[\w+/=]{200,}", kubeconfig) or re.search(r"[^/:]{256}", kubeconfig):
        return False
    return "\n" not in kubeconfig and not kubeconfig.lstrip("\ufeff \t").startswith("{")
