"""The `agentinfra_backup*` variables. No message quotes one, since a private key can land in any of them."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .._core.errors import Failure
from .._core.inputs import Input
from .._core.libraries import may_be_missing
from .._core.scope import read_parts
from .._core.specs import PRIVATE_AGE_KEY, VAULT_HEADER, expanded
from .._core.task import Task
from .reader import Archive, reading

with may_be_missing():
    import pyrage
    from pyrage.x25519 import Identity, Recipient


@dataclass(frozen=True)
class BackupRequest:
    parts: list[str]
    path: Path
    recipients: list[Recipient]

    @classmethod
    def read(cls, variables: Input) -> BackupRequest:
        parts = list(dict.fromkeys(read_parts(variables, "agentinfra_backup")))
        return cls(parts, _path(variables), _recipients(variables["agentinfra_backup_recipients"]))


@dataclass(frozen=True)
class RestoreRequest:
    path: Path
    identities: list[Identity] = field(repr=False)

    @classmethod
    def read(cls, variables: Input) -> RestoreRequest:
        return cls(_path(variables), _identities(variables["agentinfra_backup_identity"]))

    @contextlib.contextmanager
    def open(self, task: Task, part: str) -> Iterator[Archive]:
        with reading(self.path, self.identities, task.require_playbook) as archive:
            if part not in archive.parts:
                raise Failure(
                    f"The backup {self.path} holds only {', '.join(archive.parts)}, so nothing was changed. "
                    f"Take {part} out of agentinfra_backup."
                )
            yield archive


def _path(variables: Input) -> Path:
    given = variables["agentinfra_backup_path"]
    text = given.text(required=True)
    if text.endswith("/") or PRIVATE_AGE_KEY.search(text):
        given.complain("must be the path of a file")
    return expanded(text).absolute()


def _recipients(given: Input) -> list[Recipient]:
    """A list, or the text of a recipients file."""
    if isinstance(given.parsed(), str):
        given = given.holding([given.value])
    texts = (re.sub(r"#.*|\ufeff", "", text) for text in given.texts())
    words = [word for text in texts for word in text.replace(",", " ").split()]
    if not words:
        given.complain("is required: a list of age public keys, such as `age-keygen -y` prints")
    found = []
    for number, word in enumerate(words, 1):
        try:
            found.append(Recipient.from_str(word))
        except pyrage.RecipientError:
            if PRIVATE_AGE_KEY.search(word):
                given.complain("holds a private key. A backup needs only the public one, which `age-keygen -y` prints")
            else:
                given.complain(f"entry {number} is not an age public key, which is age1 and 58 more characters")
    return found


def _identities(given: Input) -> list[Identity]:
    """The key, the text of a file from age-keygen, or that file's path."""
    text = given.text(required=True, hidden=True)
    if text and not PRIVATE_AGE_KEY.search(text):
        try:
            text = expanded(text).read_text(errors="replace")
        except (OSError, ValueError):
            given.complain("is neither an age private key, which starts with AGE-SECRET-KEY-1, nor a readable file")
            return []
        if text.startswith(VAULT_HEADER.decode()):
            given.complain("names a file in a vault; read it with the lookup ansible.builtin.file")
        elif not PRIVATE_AGE_KEY.search(text):
            given.complain("names a file with no AGE-SECRET-KEY-1 line. It must be UTF-8 text, with no passphrase")
    try:
        return [Identity.from_str(key) for key in PRIVATE_AGE_KEY.findall(text)]
    except pyrage.IdentityError:
        given.complain("holds a private key that is mistyped or cut short")
        return []
