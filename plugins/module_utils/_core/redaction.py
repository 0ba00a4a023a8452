"""Keeps secrets out of text that others wrote: server errors, events and logs."""

from __future__ import annotations

import base64
import binascii
import json
import re
from typing import Any

from .database_passwords import password_spans, passwords_of

MASK = "********"
# Anything shorter would match ordinary words, and the mask's places would give it away.
_SHORTEST = 4
_GO_BYTES = re.compile(r"\[\](?:byte|uint8)\{[^{}]*\}")
# Only with its claims is it a JWT. They are optional here so that a long word is read once.
_JWT = re.compile(r"eyJ[\w-]{16,}(\.ey[\w-]*(?:\.[\w-]+)?)?")
# The API server hides a registry login that is not JSON, and then quotes a character of it.
_GO_CHARACTER = re.compile("(?<=redacted>\": invalid character )'.{1,10}?'")


class Redactor:
    def __init__(self) -> None:
        self._plain: set[str] = set()
        self._encoded: set[str] = set()

    def learn(self, value: str) -> None:
        self._plain.add(value)

    def learn_secret(self, secret: dict[str, Any]) -> None:
        self._encoded.update(value for value in (secret.get("data") or {}).values() if isinstance(value, str))

    def scrub(self, text: str) -> str:
        for form in sorted(self._forms(), key=len, reverse=True):
            text = text.replace(form, MASK)
        return _without_go_values(text)

    def scrub_log(self, text: str) -> str:
        """Also masks JWTs and database passwords. It is for quoted text: a mask in our own words would spell one out.

        All is found before any is masked, as one mask could hide another's start.
        """
        forms = self._forms(with_passwords=True)
        known = (found.span() for form in forms if form in text for found in re.finditer(re.escape(form), text))
        tokens = (found.span() for found in _JWT.finditer(text) if found[1])
        return _without_go_values(mask_spans(text, [*known, *tokens, *password_spans(text)]))

    def _forms(self, *, with_passwords: bool = False) -> set[str]:
        forms, plain = set(self._encoded), set(self._plain)
        for encoded in list(forms):
            try:
                plain.add(base64.b64decode(encoded).decode(errors="replace"))
            except (binascii.Error, ValueError):
                continue
        if with_passwords:
            plain = plain.union(*map(passwords_of, plain))
        for value in plain:
            quoted = json.dumps(value, ensure_ascii=False)[1:-1]
            go_quoted = quoted.replace("<", r"\u003c").replace(">", r"\u003e").replace("&", r"\u0026")
            forms |= {value, value.strip(), quoted, go_quoted, json.dumps(value)[1:-1]}
            forms.add(base64.b64encode(value.encode(errors="replace")).decode())
            # A log tail can start in the middle of a key.
            forms.update(line for line in value.splitlines() if len(line) >= 32)
        return {form for form in forms if len(form) >= _SHORTEST}


def mask_spans(text: str, spans: list[tuple[int, int]]) -> str:
    parts, masked_to = list[str](), 0
    for start, end in sorted(spans):
        if start > masked_to or not parts:
            parts += [text[masked_to:start], MASK]
        masked_to = max(masked_to, end)
    return "".join(parts) + text[masked_to:]


def _without_go_values(text: str) -> str:
    return _GO_CHARACTER.sub(MASK, _GO_BYTES.sub(MASK, text))
