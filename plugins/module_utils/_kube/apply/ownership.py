"""Whose an object is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..objects import DOMAIN, Object, annotations_of, dig, labels_of

OWNER_ANNOTATION = f"{DOMAIN}/owner"
# On a namespace: that we made it, and for whom.
CREATED_BY = f"{DOMAIN}/created-by"
_MANAGED_BY = "app.kubernetes.io/managed-by"
_KEEP_NO_RECORD = ("ansible", "kubectl", "kustomize")


@dataclass(frozen=True)
class Owner:
    name: str
    # The owner that an object's own marks name, in this owner's scheme, or None.
    marked_owner: Callable[[Object], str | None]
    adopt: bool = False

    def of(self, live: Object, recorded_uid: str = "", wanted: Object | None = None) -> str | None:
        """This owner's name, another's, or None when nobody has claimed the object."""
        claimed = claimant(live) or self.marked_owner(live)
        if claimed:
            return claimed
        if recorded_uid == live["metadata"]["uid"]:
            return self.name
        tool = labels_of(live).get(_MANAGED_BY)
        if tool and tool != labels_of(wanted).get(_MANAGED_BY) and tool.lower() not in _KEEP_NO_RECORD:
            return f"{tool} (by its label {_MANAGED_BY})"
        return None

    def objection(self, live: Object, recorded_uid: str, wanted: Object) -> str:
        """Why this object may not be written, or ""."""
        owner = self.of(live, recorded_uid, wanted)
        if owner is None and not self.adopt:
            return "exists, and nobody has claimed it. Set agentinfra_adopt (a module's adopt option) to take it over"
        return "" if owner in (None, self.name) else f"belongs to {owner}"


def claimant(live: Object) -> str | None:
    """The owner that an object names in a scheme that all owners understand."""
    if owner := annotations_of(live).get(OWNER_ANNOTATION):
        return owner
    if release := annotations_of(live).get("meta.helm.sh/release-name"):
        return f"the Helm release {release}"
    if application := annotations_of(live).get("argocd.argoproj.io/tracking-id"):
        return f"the Argo CD application {application.partition(':')[0]}"
    if kustomization := labels_of(live).get("kustomize.toolkit.fluxcd.io/name"):
        return f"the Flux Kustomization {kustomization}"
    for reference in dig(live, "metadata", "ownerReferences") or []:
        # A StatefulSet's claims are still its owner's data.
        if reference.get("controller") and live["kind"] != "PersistentVolumeClaim":
            return f"{reference['kind']} {reference['name']}"
    return None
