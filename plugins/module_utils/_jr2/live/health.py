"""Which of an Instance's objects must be in service, and what counts as damage in them. Status asks both."""

from __future__ import annotations

from datetime import UTC, datetime

from ..._kube.objects import Object, Ref, dig, namespace_ref, secret_data
from ..._kube.recorded_objects import expected
from ..._pki.certificates import Identity, ca_misfit, expiry, is_issued_by
from ..._readiness.services import is_backend
from ..._readiness.verdict import Verdict
from ..guards.version_and_size import newer_version
from ..inputs.settings import Instance
from ..keys.tokens import KEY_NAMES, Keys, fault
from ..upstream import release
from .belongings import belongings
from .observation import BEFORE_PUBLISH, Observation, local_ref
from .sandboxes import mounts

_HARNESS_TOKEN = "JR2_INSTANCE_HARNESS_TOKEN"
_RESTORE = "Restore the Secret, or run site.yml --check to see what replacing it costs"


def claims_of(instance: Instance) -> list[Ref]:
    return [local_ref(instance, "PersistentVolumeClaim", name) for name in (release.STATE_CLAIM, release.HARNESS_CLAIM)]


def needed(seen: Observation) -> list[Ref]:
    """What the Instance has on record or by its marks, less what is only kept for later and may be deleted."""
    instance, owned = seen.instance, belongings(seen)
    refs = [ref for ref in expected({**owned, **seen.inventory.entries}) if owned[ref].layer != "provider_preflight"]
    if not refs:
        return []
    state, conversations = claims_of(instance)
    has_harness = local_ref(instance, "StatefulSet", release.HARNESS) in refs
    trusts = any(mounts(body["spec"]["template"], "ConfigMap", release.TRUST_CONFIG) for body in _workloads(seen))
    is_needed = {
        namespace_ref(instance.namespace): True,
        local_ref(instance, "Secret", release.INSTANCE_SECRET): True,
        state: state in refs or bool(seen.named("Deployment", release.ORCHESTRATOR)),
        conversations: has_harness,
        local_ref(instance, "Secret", release.HELD_CA_SECRET): holds_secrets(seen),
        local_ref(instance, "ConfigMap", release.TRUST_CONFIG): trusts,
        local_ref(instance, "Secret", BEFORE_PUBLISH): False,
    }
    return [ref for ref in dict.fromkeys([*is_needed, *refs]) if is_needed.get(ref, True)]


def holds_secrets(seen: Observation) -> bool:
    """If not, an old CA does not matter."""
    return local_ref(seen.instance, "Secret", release.HELD_TLS_SECRET) in expected(belongings(seen))


def damage(seen: Observation, ref: Ref, body: Object) -> Verdict | None:
    trouble = ""
    if ref.is_a("Service") and not _selects_a_workload(body, seen):
        trouble = "it selects none of the Instance's workloads"
    elif ref.is_a("Secret") and ref.name == release.INSTANCE_SECRET:
        trouble = _key_damage(secret_data(body), seen)
    return Verdict("failed", trouble) if trouble else None


def certificate_verdict(seen: Observation, secret: str) -> Verdict:
    """For the held CA's Secret, or for that of the leaves."""
    now, files = datetime.fromtimestamp(seen.now, UTC), seen.secret(secret)
    stems = sorted({key.rpartition(".")[0] for key in files if key.endswith((".crt", ".key"))})
    pairs = {stem: Identity.stored_in(files, stem) for stem in stems}
    ends = [expiry(pair.certificate_pem) for pair in pairs.values()]
    if not ends or None in ends:
        return Verdict("failed" if ends else "absent", f"the Secret {secret} has no readable certificate")
    end = min(filter(None, ends))
    evidence = {"expires": end.isoformat()}
    if end <= now:
        return Verdict("failed", f"expired on {end:%Y-%m-%d}", evidence)
    ca = Identity.stored_in(seen.secret(release.HELD_CA_SECRET), "ca")
    if misfit := ca_misfit(ca, now):
        if secret == release.HELD_CA_SECRET:
            return Verdict("failed", f"{misfit}. {_RESTORE}", evidence)
    elif secret == release.HELD_TLS_SECRET:
        for stem in (stem for stem, leaf in pairs.items() if not is_issued_by(leaf, ca)):
            return Verdict("failed", f"{stem}.crt does not fit its key or the CA. site.yml issues a new one", evidence)
    return Verdict("ready", f"{(end - now).days} days left, until {end:%Y-%m-%d}", evidence)


def _workloads(seen: Observation) -> list[Object]:
    return [body for ref, body in seen.present if ref.is_a(*release.WORKLOAD_KINDS)]


def _selects_a_workload(service: Object, seen: Observation) -> bool:
    """With no selector, a Service selects nothing."""
    return bool(dig(service, "spec", "selector")) and any(is_backend(each, service) for each in _workloads(seen))


def _key_damage(stored: dict[str, bytes], seen: Observation) -> str:
    troubles = {name: fault(stored, name) for name in KEY_NAMES}
    if seen.predates_0_5 and troubles["JR2_PUBLISH_TOKEN"] == "missing":
        del troubles["JR2_PUBLISH_TOKEN"]
    if found := [f"{name} is {trouble}" for name, trouble in troubles.items() if trouble]:
        return f"{', and '.join(found)}. {_RESTORE}"
    derived = Keys(b"", b"", stored["JR2_SIGNING_KEY"]).sandbox_token(release.HARNESS).encode()
    # Another version of jr2 can derive it in another way.
    if stored.get(_HARNESS_TOKEN) != derived and not (seen.older_version or newer_version(seen)):
        return f"{_HARNESS_TOKEN} does not fit JR2_SIGNING_KEY, so one of them was changed by hand"
    return ""
