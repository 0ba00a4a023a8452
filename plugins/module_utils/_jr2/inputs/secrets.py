"""Reads `jr2_secrets` and `jr2_git_credentials`."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..._core.inputs import Input
from .settings import GitAccess, GitCredential, KeyRef, Secret, Signer
from .shapes import data_key, exactly_one, object_name, optional_texts


def read_secrets(source: Input) -> tuple[Secret, ...]:
    secrets: dict[str, Secret] = {}
    for item in source.items():
        item.fields("name", "value", "valueFrom", "hosts", "headers", "paths")
        name, reference, value = data_key(item["name"]), None, ""
        if item["valueFrom"].given:
            selector = item["valueFrom"].fields("secretKeyRef")["secretKeyRef"].fields("name", "key")
            reference = KeyRef(object_name(selector["name"], required=True), data_key(selector["key"]))
        # Whether it has a value matters only if something uses it, which the rules decide.
        if item["value"].given:
            value = item["value"].secret()
        if name in secrets:
            item["name"].complain(f"{name} is listed twice")
        limits = (optional_texts(item[key]) for key in ("hosts", "headers", "paths"))
        secrets[name] = Secret(item.path, name, value, reference, *limits)
    return tuple(secrets.values())


def read_git_credentials(source: Input, environment: Mapping[str, str]) -> tuple[GitCredential, ...]:
    entries: dict[str, GitCredential] = {}
    for item in source.items():
        item.fields("match", "token", "tokenValue", "sshKey", "push", "sign", "committer")
        match = item["match"].text(required=True)
        clone = push = _access(item, environment)
        if item["push"].given:
            exactly_one(item["push"].fields("token", "tokenValue", "sshKey"), "token", "tokenValue", "sshKey")
            push = _access(item["push"], environment)
        committer = _person(item["committer"].fields("name", "email")) if item["committer"].given else None
        if match in entries:
            item["match"].complain(f"repeats {entries[match].path}.match, and both would be stored in one Secret")
        entries[match] = GitCredential(item.path, match, clone, push, _signer(item["sign"]), committer)
    return tuple(entries.values())


def token_variables(source: Input) -> set[str]:
    """The environment variables that `read_git_credentials` will look for."""
    return {holder["token"].text() for item in source.items() for holder in (item, item["push"])} - {""}


def _access(source: Input, environment: Mapping[str, str]) -> GitAccess:
    meaning = "the name of an environment variable; a token itself goes in tokenValue"
    # Lowercase is refused because that is how a pasted token looks, and a variable's name is shown in messages.
    variable = source["token"].text(hidden=True)
    if variable and variable not in environment and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):
        source["token"].complain(f"must be {meaning}")
    if variable and source["tokenValue"].given:
        source.complain("has both token and tokenValue; keep one")
    direct = "tokenValue" in source and not variable
    token = source["tokenValue"].secret() if direct else environment.get(variable, "")
    return GitAccess(object_name(source["sshKey"]), token, variable)


def _signer(source: Input) -> Signer | None:
    if not source.given:
        return None
    key = exactly_one(source.fields("sshKey", "gpgKey", "name", "email"), "sshKey", "gpgKey")
    return Signer(key.removesuffix("Key"), object_name(source[key]), **_person(source))


def _person(source: Input) -> dict[str, str]:
    return {key: source[key].text(required=True) for key in ("name", "email")}
