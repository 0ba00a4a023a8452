"""Where the controller keeps what it can always make again."""

from __future__ import annotations

import os
from pathlib import Path


def cache_dir(*parts: str) -> Path:
    """A private folder under the user's cache, made if it is missing. Nothing secret goes in it."""
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(base, "agentinfra-kube", *parts)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
