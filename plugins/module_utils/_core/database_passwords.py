"""Finds the passwords of PostgreSQL connection strings in a log, even where nobody has told us of the string."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote, unquote_plus

# A password can hold anything, so it is taken to reach as far as it could: to the last `@`, or to the end of the
# line, of the JSON field, or of the string as pgx quotes it.
_END = r"""(?=(?<!\\)"(?:, ?"[\w.-]+":|\}\s*$)|`: |$)"""
# Where a line lacks the closing text, `|.*` takes the rest of it, so that no later start searches it again.
_PLACES = tuple(
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        r"postgres(?:ql)?:(?:\\*/){2}[^:\s]*:(?:(.+)@|.*)",
        rf"password[ \t]*=[ \t]*(.+?){_END}",
        # Go quotes the part of a URL that it cannot parse, and an unescaped password is the usual cause.
        r'invalid port \\*":(?:(.+?)\\{0,15}" after host|.*)',
        r'invalid URL escape \\*"(.+?)\\{0,15}"',
    )
)
_URL = re.compile(r"postgres(?:ql)?://(?:[^:]*:(.*)@)?", re.DOTALL)
_QUERY = re.compile(r"[?&]\w*password=([^&]*)")
_KEYWORD = re.compile(r"(?:^|\s)\w*password\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|\S)+))")


def password_spans(log: str) -> Iterator[tuple[int, int]]:
    return (found.span(1) for place in _PLACES for found in place.finditer(log) if found[1])


def passwords_of(secret: str) -> set[str]:
    """As written and as meant, since a program can print one without the rest. Empty for any other secret."""
    if url := _URL.match(secret):
        written = {url[1] or "", *_QUERY.findall(secret)}
        meant = {decode(each) for each in written for decode in (unquote, unquote_plus)}
    elif re.match(r"\w+=", secret) and re.search(r"\b(host|hostaddr|dbname|user)\s*=", secret):
        written = {quoted or bare for quoted, bare in _KEYWORD.findall(secret)}
        meant = {re.sub(r"\\(.)", r"\1", each) for each in written}
    else:
        return set()
    return {*written, *meant, *(quote(each, safe="", errors="replace") for each in meant)} - {""}
