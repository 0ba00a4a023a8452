"""The argument specs of Substrate's modules. Nothing here needs a third-party library."""

from __future__ import annotations

from .._specs import Spec
from .names import COMPONENTS

STATUS_OPTIONS: Spec = {
    "components": {"type": "list", "elements": "str", "choices": list(COMPONENTS)},
    "wait": {"type": "bool", "default": False},
}
MOVE_OPTIONS: Spec = {"hand_over": {"type": "bool", "default": False}, "drained": {"type": "str"}}
