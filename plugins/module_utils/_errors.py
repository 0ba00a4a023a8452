"""The one exception that users are meant to read."""

from __future__ import annotations


class Failure(Exception):
    """A run cannot go on. The message says why and what to do, and holds no secret's value."""
