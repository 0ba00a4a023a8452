"""Converts what users write into typed values, and collects every mistake under its path. No refusal shows a value."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from .bounds import TOO_DEEP, OutOfBounds, check_bounds
from .errors import refuse
from .scalars import Unquoted

_TRUE, _FALSE = {"true", "yes", "on", "1"}, {"false", "no", "off", "0"}
_KINDS = {bool: "true or false", int: "a number", float: "a decimal number", str: "text", list: "a list", dict: "a map"}


def suggestion(word: str, known: Iterable[str]) -> str:
    spellings = {name.lower().replace("_", ""): name for name in known}
    close = difflib.get_close_matches(word.lower().replace("_", ""), spellings, n=1)
    return f"did you mean {spellings[close[0]]}?" if close else f"the choices are {', '.join(spellings.values())}"


class Input:
    """One value and its place. After a mistake each reader gives a harmless stand-in, so that reading can go on."""

    def __init__(
        self, value: Any, path: str = "", problems: list[str] | None = None, warn: Callable[[str], None] | None = None
    ) -> None:
        """`warn` is for what Ansible has parsed from the user's YAML, and so may have changed."""
        self.value: Any = value.meaning if isinstance(value, Unquoted) else value
        self._typed = value.typed if isinstance(value, Unquoted) else ""
        self.warn = warn
        self.path = path
        self.problems = [] if problems is None else problems

    @property
    def given(self) -> bool:
        return self.value is not None and self.value != ""

    def complain(self, problem: str) -> None:
        self.problems.append(f"{self.path}: {problem}")

    def caution(self, doubt: str) -> None:
        if self.warn:
            self.warn(f"{self.path} {doubt}.")

    def holding(self, value: Any, path: str | None = None) -> Input:
        """Another value, by default in this one's place, whose mistakes are collected with this one's."""
        return Input(value, self.path if path is None else path, self.problems, self.warn)

    def finish(self) -> None:
        refuse("The input has mistakes, so nothing was changed:", self.problems)

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def __getitem__(self, key: str) -> Input:
        value = self.value[key] if key in self else None
        return self.holding(value, f"{self.path}.{key}" if self.path else key)

    def text(self, *, required: bool = False, hidden: bool = False) -> str:
        """The text as it was typed, or "" when unset. If it is `hidden`, no warning shows it."""
        if not self.given:
            if required:
                self.complain("is required")
            return ""
        if self._typed or isinstance(self.value, str):
            return self._typed or str(self.value)
        if type(self.value) is int:
            stored = "in its decimal form" if hidden else f'as "{self.value}"'
            self.caution(f"is a number, and will be stored {stored}. Quote it, or YAML may change it")
            return str(self.value)
        self._wrong_kind("text")
        return ""

    def matching(self, pattern: str, meaning: str, *, required: bool = False) -> str:
        text = self.text(required=required)
        if text and not re.fullmatch(pattern, text):
            self.complain(f"must be {meaning}")
        return text

    def choice(self, choices: Collection[str], *, required: bool = False) -> str:
        text = self.text(required=required)
        if text and text not in choices:
            self.complain(f"is not a known choice; {suggestion(text, choices)}")
        return text

    def secret(self) -> str:
        """Text that was meant to be there. A blank is refused, or an unanswered survey would erase a stored value."""
        if not self.given:
            self.complain("is empty; give it a value or remove the key")
        elif self._typed or isinstance(self.value, str):
            return self.text()
        else:
            self._wrong_kind("text")
        return ""

    def flag(self, default: bool = False) -> bool:
        if not self.given:
            return default
        word = str(self.value).strip().lower()
        if word not in _TRUE | _FALSE:
            self.complain("must be true or false")
        return word in _TRUE

    def integer(self, *, minimum: int = 0) -> int | None:
        if not self.given:
            return None
        if not re.fullmatch(r"-?[0-9]{1,18}", str(self.value).strip()):
            self.complain("must be a whole number")
        elif int(self.value) < minimum:
            self.complain(f"must be at least {minimum}")
        else:
            return int(self.value)
        return None

    def items(self) -> list[Input]:
        values = self._container(list)
        return [self.holding(value, f"{self.path}[{index}]") for index, value in enumerate(values)]

    def words(self) -> list[Input]:
        """A list that may also come as `a,b`, as it does from a survey or the command line."""
        if isinstance(self.value, str) and not self.value.lstrip().startswith("["):
            self.value = self.value.replace(",", " ").split()
        return self.items()

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text(required=True) for item in self.items())

    def entries(self) -> Iterator[tuple[str, Input]]:
        for key, value in self._container(dict).items():
            yield str(key), self.holding(value, f"{self.path}.{key}")

    def text_map(self) -> dict[str, str]:
        return {key: value.text() for key, value in self.entries()}

    def fields(self, *known: str) -> Input:
        """Check that this is a map with no key but these."""
        for key, value in self.entries():
            if key in known:
                continue
            if value.value is not None and re.fullmatch(r"[\w-]{1,40}", key):
                value.complain(f"is not a known key; {suggestion(key, known)}")
            else:  # `value:text` with no space is a key, and the text can be a secret.
                self.complain(f"has a key that is not one of {', '.join(known)}. Is a space missing after a colon?")
        return self

    def parsed(self) -> Any:
        """The value. A list or a map can come as JSON text, as it does from a survey."""
        if isinstance(self.value, str) and self.value.lstrip()[:1] in ("[", "{"):
            try:
                self.value = json.loads(self.value)
                check_bounds(self.value)
            except (ValueError, RecursionError, OutOfBounds) as error:
                self.complain("looks like JSON but does not parse" if isinstance(error, ValueError) else TOO_DEEP)
                self.value = None
        return self.value

    def _container(self, kind: type[list[Any]] | type[dict[Any, Any]]) -> Any:
        if isinstance(self.parsed(), kind):
            return self.value
        if self.given:
            self._wrong_kind(_KINDS[kind])
        return kind()

    def _wrong_kind(self, wanted: str) -> None:
        advice = (
            "; quote it, or YAML may change it" if wanted == "text" and not isinstance(self.value, list | dict) else ""
        )
        self.complain(f"must be {wanted}, not {_KINDS.get(type(self.value), 'a date or binary value')}{advice}")
