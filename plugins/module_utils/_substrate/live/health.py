"""Which of the install's objects must be in service, and what counts as damage in them. Status asks both."""

from __future__ import annotations

from ..._kube.jobs import removes_itself
from ..._kube.objects import Object, Ref, secret_data
from ..._kube.recorded_objects import expected
from ..._pki.certificates import holds_certificates
from ..._readiness.verdict import Verdict
from ..stored.record import Record
from . import keys


def needed(record: Record) -> dict[Ref, str]:
    """Each with its stage. What is only kept, for a rollback or for a template that names it, is left out."""
    if not (release := record.current):
        return {}
    entries = record.inventory.entries
    going = entries.keys() - set(expected(entries))
    stages = {item.ref: item.stage for item in release.items if item.ref not in going and not removes_itself(item.body)}
    if move := record.move:  # It replaces the objects that only one of its two versions has.
        shared = record.releases[move.source].refs & record.releases[move.target].refs
        stages = {ref: stage for ref, stage in stages.items() if ref in shared}
    claims = {claim: stages[workload] for workload, claim, _ in release.claims() if workload in stages}
    return {**stages, **claims, **dict.fromkeys(keys.KEYS, "keys")}


def damage(ref: Ref, body: Object) -> Verdict | None:
    if ref in keys.POOLS and (trouble := keys.damage(ref, body)):
        return Verdict("failed", f"it is not a key pool: {trouble}")
    if ref == keys.ACTOR_CA_CERTS and not holds_certificates(secret_data(body).get("ca.crt", b"").decode("latin-1")):
        return Verdict("failed", "its ca.crt has no readable certificate. site.yml writes it again")
    return None
