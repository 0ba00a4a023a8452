"""A rotation happens once for each value of its variable. That value is stored by the write that stores the new key."""

from __future__ import annotations

from typing import NamedTuple

from ..._kube.objects import DOMAIN, Object, annotations_of
from ..inputs.settings import Settings


class Rotation(NamedTuple):
    annotation: str
    # The variable's value, or "".
    asked: str
    keys: tuple[str, ...]

    def mark(self, stored: Object | None) -> str:
        """It outlives its variable, so that setting the same value again rotates nothing."""
        return self.asked or annotations_of(stored).get(self.annotation, "")

    def is_due(self, stored: Object | None) -> bool:
        return bool(stored and self.asked and self.asked != annotations_of(stored).get(self.annotation))


def rotations(settings: Settings) -> tuple[Rotation, Rotation]:
    """Those of the Secret `jr2-instance`: its tokens, and its signing key."""
    return (
        Rotation(f"{DOMAIN}/token-rotation", settings.token_rotation, ("JR2_INSTANCE_TOKEN", "JR2_PUBLISH_TOKEN")),
        Rotation(f"{DOMAIN}/signing-key-rotation", settings.signing_key_rotation, ("JR2_SIGNING_KEY",)),
    )


def ca_rotation(settings: Settings) -> Rotation:
    return Rotation(f"{DOMAIN}/rotation", settings.ca_rotation, ("ca.crt", "ca.key"))


def marked(body: Object, stored: Object | None, *of: Rotation) -> Object:
    """`stored` is the live Secret that holds the keys."""
    marks = {**annotations_of(body), **{each.annotation: mark for each in of if (mark := each.mark(stored))}}
    return {**body, "metadata": {**body["metadata"], "annotations": marks}} if marks else body
