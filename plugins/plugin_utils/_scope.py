"""What the filters that choose a playbook's tasks share."""

from __future__ import annotations

from typing import Any

from ..module_utils._core.errors import Failure
from ..module_utils._core.inputs import Input
from ..module_utils._core.scope import read_parts
from ._plain import plain


def scope(name: str, value: Any) -> dict[str, Any]:
    try:
        variables = Input({name: plain(value, name)})
        parts = read_parts(variables, name)
        variables.finish()
    except Failure as failure:
        return {"parts": [], "problem": str(failure)}
    return {"parts": parts, "problem": ""}
