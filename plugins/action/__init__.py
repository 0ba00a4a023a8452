"""Ansible imports this before any of the actions, and so before the code that they share."""

from __future__ import annotations

from ..plugin_utils._bytecode import keep_bytecode

keep_bytecode()
