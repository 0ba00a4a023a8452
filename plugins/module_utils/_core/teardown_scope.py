"""Which parts a teardown removes. The playbook and the modules read it here alike."""

from __future__ import annotations

from .inputs import Input
from .variables import VARIABLES

_NAME = "agentinfra_teardown"


def read_parts(variables: Input) -> list[str]:
    choices = VARIABLES[_NAME].choices
    parts = [item.choice(choices, required=True) for item in variables[_NAME].words()]
    if not parts:
        variables[_NAME].complain(f"is required: a list of any of {', '.join(choices)}")
    return parts
