"""Reads, from the API server's refusal of an object, which other object it has looked for and not found."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..objects import Object, Ref, dig

_NOT_FOUND = re.compile(r'(?:(?<!\S)(\w+)\S* )?"([^"]+)" not found')
# What the server's own admission calls the kinds that it looks up.
_KINDS = {"namespaces": "Namespace", "serviceaccount": "ServiceAccount", "RuntimeClass": "RuntimeClass"}


def misses_its_namespace(subject: Ref, refusal: str) -> bool:
    return f'namespaces "{subject.namespace}" not found' in refusal


def misses_one_of(planned: Iterable[Ref], body: Object, refusal: str) -> bool:
    """Objects of several kinds often share a name, so the name alone decides only where the kind is unknown."""
    subject = Ref.of(body)
    # A webhook can call a thing what it likes, and look anywhere.
    by_webhook = refusal.startswith("admission webhook ")
    missing = {(None if by_webhook else _kind_meant(noun, body), name) for noun, name in _NOT_FOUND.findall(refusal)}

    def is_meant(ref: Ref) -> bool:
        is_named = (ref.kind, ref.name) in missing or f"no {ref.kind} with name {ref.name} " in refusal
        is_in_reach = ref.namespace in ("", subject.namespace) or not ref.is_a("ServiceAccount", "Role")
        return (is_named and (by_webhook or (ref.built_in and is_in_reach))) or (None, ref.name) in missing

    return any(is_meant(ref) for ref in planned if ref != subject)


def _kind_meant(noun: str, body: Object) -> str | None:
    if noun in ("rolebindings", "clusterrolebindings"):  # A missing role is reported under the kind of its binding.
        return str(dig(body, "roleRef", "kind"))
    return _KINDS.get(noun)
