"""What a backup holds of an Instance beside its volumes. `docs/dev/stored-formats.md` gives the format."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._core.errors import Failure
from ..._kube.apply.ownership import claimant
from ..._kube.client.cluster import Cluster
from ..._kube.objects import LAST_APPLIED, Object, Ref, annotations_of, dig, labels_of
from ..upstream import release
from .belongings import belongings
from .observation import HARNESS_BY_FLAG, Observation

RECORD = "jr2/instance.json"
KEY_SECRETS = (release.INSTANCE_SECRET, release.HELD_CA_SECRET)
_NOT_BY_A_PROGRAM = "type!=kubernetes.io/service-account-token,type!=helm.sh/release.v1"


@dataclass(frozen=True)
class SavedInstance:
    version: str
    name: str
    namespace: str
    # The size that each claim asked for, by its name. Only these have a volume in the archive.
    claims: dict[str, str]
    # By name, each with `type`, `data`, `labels` and `annotations`. All but KEY_SECRETS are deploy keys.
    secrets: dict[str, Object] = field(repr=False)
    # The kind and the name of each Secret and ConfigMap that is the user's to bring.
    not_saved: list[tuple[str, str]]
    # Those of the inventory's notes that speak of the data.
    notes: dict[str, str]

    @classmethod
    def observe(cls, cluster: Cluster, seen: Observation, claims: list[Object]) -> SavedInstance:
        """From the cluster alone, so that a backup needs neither the config nor the vault."""
        namespace, ours = seen.instance.namespace, belongings(seen)
        found = [
            *cluster.find("v1", "Secret", namespace, fields=_NOT_BY_A_PROGRAM),
            *cluster.find("v1", "ConfigMap", namespace, brief=True),
        ]
        keys = [body for name in KEY_SECRETS if (body := seen.named("Secret", name))]
        known = {*ours, *map(Ref.of, keys), seen.inventory.ref}
        theirs = [body for body in found if Ref.of(body) not in known and not _is_made_again(body)]
        keys += filter(_is_deploy_key, theirs)
        return cls(
            release.VERSION,
            seen.instance.name,
            namespace,
            {claim["metadata"]["name"]: dig(claim, "spec", "resources", "requests", "storage") for claim in claims},
            {body["metadata"]["name"]: _content(body) for body in keys},
            [(body["kind"], body["metadata"]["name"]) for body in theirs if not _is_deploy_key(body)],
            {name: text for name, text in seen.inventory.notes.items() if name == HARNESS_BY_FLAG},
        )

    @classmethod
    def read(cls, record: Object) -> SavedInstance:
        try:
            if record["version"] != release.VERSION:  # Before all else, since another can have another layout.
                raise Failure(
                    f"The backup is of jr2 {record['version']}, and this collection restores only {release.VERSION}, "
                    "so nothing was changed. A change of version ends every live run. Use the release that made it."
                )
            return cls(
                record["version"],
                record["name"],
                record["namespace"],
                dict(record["claims"]),
                dict(record["secrets"]),
                [(each["kind"], each["name"]) for each in record["notSaved"]],
                dict(record["notes"]),
            )
        except (KeyError, TypeError, ValueError):
            raise Failure(f"The backup's {RECORD} cannot be understood, so nothing was changed.") from None

    def as_record(self) -> Object:
        return {
            "version": self.version,
            "name": self.name,
            "namespace": self.namespace,
            "claims": self.claims,
            "secrets": self.secrets,
            "notSaved": [{"kind": kind, "name": name} for kind, name in self.not_saved],
            "notes": self.notes,
        }


def _is_made_again(body: Object) -> bool:
    """By Kubernetes, or for a Sandbox."""
    owners = dig(body, "metadata", "ownerReferences") or []
    return (
        body["metadata"]["name"] == "kube-root-ca.crt"
        or release.RUN_TIME_LABEL in labels_of(body)
        or any(owner["apiVersion"] == release.SANDBOX_API for owner in owners)
    )


def _is_deploy_key(body: Object) -> bool:
    """It has no mark, so it is known by its shape. One that another tool writes is that tool's to bring back."""
    return {"identity", "identity.pub"} <= (body.get("data") or {}).keys() and not claimant(body)


def _content(secret: Object) -> Object:
    annotations = {key: text for key, text in annotations_of(secret).items() if key != LAST_APPLIED}
    data = secret.get("data") or {}
    return {"type": secret["type"], "data": data, "labels": labels_of(secret), "annotations": annotations}
