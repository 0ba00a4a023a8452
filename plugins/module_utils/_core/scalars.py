"""What an unquoted YAML scalar means. That depends on whose YAML it is, and on whether text belongs in its place."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

_NULLS = ("", "~", "null", "Null", "NULL")


def _spellings(*words: str) -> list[str]:
    return [spelling for word in words for spelling in (word, word.capitalize(), word.upper())]


_BOOLEANS = dict.fromkeys(_spellings("true"), True) | dict.fromkeys(_spellings("false"), False)
_KUBECTLS_WORDS: dict[str, bool | float] = {
    **_BOOLEANS,
    **dict.fromkeys(_spellings("y", "yes", "on"), True),
    **dict.fromkeys(_spellings("n", "no", "off"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{f"{sign}.{word}": float(f"{sign}inf") for sign in ("", "+", "-") for word in _spellings("inf")},
}
_NUMBERS_START = frozenset("+-.0123456789")
_GO_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_GO_FRACTION = re.compile(r"\.[0-9]+(_[0-9]+)*([eE][-+]?[0-9]+(_[0-9]+)*)?")
_DECIMAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,999}")


@dataclass(frozen=True)
class Unquoted:
    """A number or a boolean, with the text that was typed for it."""

    typed: str
    meaning: bool | int | float


def meanings(value: Any) -> Any:
    """A copy in plain data, for a place where text need not belong."""
    if isinstance(value, dict):
        return {key: meanings(item) for key, item in value.items()}
    if isinstance(value, list):
        return [meanings(item) for item in value]
    return value.meaning if isinstance(value, Unquoted) else value


def as_kubectl_reads(typed: str) -> Unquoted | str | None:
    """YAML 1.1 without base 60 and dates: `no` is false and `010` is 8, but `12:30` is text."""
    if typed in _NULLS:
        return None
    meaning = _KUBECTLS_WORDS.get(typed)
    if meaning is None and typed[0] in _NUMBERS_START:
        meaning = _go_number(typed)
    return typed if meaning is None else Unquoted(typed, meaning)


def as_ax_reads(typed: str) -> Unquoted | str | None:
    """YAML 1.2: `no`, `010`, `12:30` and dates are text, and `1e-3` is a number."""
    if typed in _NULLS:
        return None
    if typed in _BOOLEANS:
        return Unquoted(typed, _BOOLEANS[typed])
    if _INTEGER.fullmatch(typed):
        return Unquoted(typed, int(typed))
    is_decimal = _DECIMAL.fullmatch(typed) and not typed.lstrip("+-").isdecimal()
    return Unquoted(typed, float(typed)) if is_decimal else typed


def _go_number(typed: str) -> int | float | None:
    if typed[0] == "." and not _GO_FRACTION.fullmatch(typed):
        return None
    digits = typed.replace("_", "")
    if found := _GO_INTEGER.fullmatch(digits):
        whole = int(digits, 8 if found["octal"] else 0)
        if -(2**63) <= whole < 2**63:
            return whole
        if digits[0] not in "+-" and whole < 2**64:
            return float(whole)
    if not _DECIMAL.fullmatch(digits) or math.isinf(number := float(digits)):
        return None
    # kubectl goes through JSON, where 1e3 is written 1000.
    return int(Decimal(repr(number))) if number.is_integer() and abs(number) < 2**63 else number
