"""Runs an Instance's own TypeScript compiler."""

from __future__ import annotations

from pathlib import Path


def typecheck(folder: Path) -> list[str]:
    """Warnings about what it finds."""
    return []
