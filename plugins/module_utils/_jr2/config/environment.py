"""The variables that jr2.config.ts may read: `jr2_env`, over those in `jr2_env_file`."""

from __future__ import annotations

import io
import re
from pathlib import Path

from ..._core.inputs import Input

_NAME = r"[A-Za-z_][A-Za-z0-9_.-]*"


def read_environment(variables: Input, file: Path | None) -> dict[str, str]:
    values = _from_file(variables["jr2_env_file"], file) if file else {}
    for name, entry in variables["jr2_env"].entries():
        if not re.fullmatch(_NAME, name):  # `KEY:text` with no space is a key, and the text can be a secret.
            variables["jr2_env"].complain("has a key that is not a variable's name. Is a space missing after a colon?")
        elif entry.value is not None:
            values[name] = entry.secret() if entry.given else ""
    return values


def _from_file(source: Input, file: Path) -> dict[str, str]:
    from dotenv.parser import parse_stream  # Only those who name a file need the library.

    try:
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        source.complain(f"cannot read {file}: {error.strerror}")
        return {}
    except UnicodeError:
        source.complain(f"{file} is not UTF-8 text. Save it as UTF-8")
        return {}
    if text.startswith("$ANSIBLE_VAULT"):
        source.complain(f"{file} is encrypted. Keep such values in a vaulted variables file, and give them in jr2_env")
        return {}
    values = {}
    for line in parse_stream(io.StringIO(text)):
        if line.key and line.value is not None and re.fullmatch(_NAME, line.key):
            values[line.key] = line.value
        elif line.key or line.error:
            # The parser counts from the blank lines before an entry.
            blank = line.original.string.removesuffix(line.original.string.lstrip())
            number = line.original.line + blank.count("\n")
            source.complain(f"line {number} of {file} is not NAME=value. Look for an open quote or a missing =")
            return {}
    return values
