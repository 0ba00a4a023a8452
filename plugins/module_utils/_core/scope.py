"""Which parts a teardown, a backup or a restore covers. The playbooks and the modules read it here alike."""

from __future__ import annotations

from .inputs import Input
from .variables import VARIABLES


def read_parts(variables: Input, name: str) -> list[str]:
    choices = VARIABLES[name].choices
    parts = [item.choice(choices, required=True) for item in variables[name].words()]
    if not parts:
        variables[name].complain(f"is required: a list of any of {', '.join(choices)}")
    return parts
