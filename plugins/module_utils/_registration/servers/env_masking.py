"""Hides a template's `env` values in what the server says of that template."""

from __future__ import annotations

import re

from ..._core.redaction import MASK, Redactor
from ..._upstream.schema import Message, field_of
from ..inputs.template_rules import SNAPSHOTS


def without_env_values(template: Message, text: str) -> str:
    """A value that is also part of the template's names, such as its bucket's, is hidden only where it is quoted as a
    value. Any other is hidden everywhere, since a server's words have no fixed form."""
    names, secrets, also_names = _names(template), Redactor(), []
    for variable in (each for container in template.containers for each in container.env if each.value):
        if variable.value in names:
            also_names.append(variable)
        else:
            secrets.learn(variable.value)
    text = secrets.scrub(text)
    for variable in also_names:
        quoted = rf"(\b(?:{re.escape(variable.name)}|[Vv]alue)\W{{1,6}}){re.escape(variable.value)}(?![-\w])"
        text = re.sub(quoted, rf"\1{MASK}", text)
    return text


def _names(template: Message) -> str:
    names = [template.metadata.atespace, template.metadata.name, field_of(template, SNAPSHOTS, "storage_location")]
    names += [field_of(template, "sandbox_config", "config_name"), *(volume.name for volume in template.volumes)]
    names += [name for each in template.containers for name in (each.name, each.image.partition("@")[0])]
    return "\n".join(names)
