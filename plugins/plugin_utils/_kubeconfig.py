"""Finds a kubeconfig on the controller where kubernetes.core does, and decrypts it, but never into a file."""

from __future__ import annotations

import base64
import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils._core.specs import DECRYPTED, VAULT_HEADER, expanded, is_a_path


def located(action: ActionBase, kubeconfig: Any, first: Callable[[str], Path], warn: Callable[[str], None]) -> Any:
    """The kubeconfig as the operation needs it. The place that `first` gives wins over Ansible's search path."""
    if not (kubeconfig and isinstance(kubeconfig, str) and is_a_path(kubeconfig)):
        return kubeconfig
    paths = [_find(action, part, first(part), warn) for part in kubeconfig.split(os.pathsep) if part]
    decrypted = {}
    for path in (expanded(path).absolute() for path in paths):
        # The operation names a file that it cannot read or decrypt, if it needs that file.
        with contextlib.suppress(OSError, AnsibleError):
            if path.is_file() and path.read_bytes().startswith(VAULT_HEADER):
                decrypted[str(path)] = base64.b64encode(action._loader._get_file_contents(str(path))[0]).decode()
    joined = os.pathsep.join(map(str, paths))
    return {"paths": joined, DECRYPTED: decrypted} if decrypted else joined


def _find(action: ActionBase, given: str, first: Path, warn: Callable[[str], None]) -> Path:
    if given.startswith(("/", "~")):
        return first
    # Absolute, since a module's process starts in another folder than the worker.
    try:
        searched = Path(action._find_needle("files", given)).absolute()
    except AnsibleError:
        return first.absolute()
    if not first.exists():
        return searched
    if not first.samefile(searched):
        warn(f"The kubeconfig {given} is taken to be {first.absolute()}, but kubernetes.core would take {searched}.")
    return first.absolute()
