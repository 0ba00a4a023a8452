"""Key pools as upstream reads them, the steps of their renewal, and the digests that must outlast it."""

import copy
import json
from datetime import UTC, datetime, timedelta

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.objects import (
    LAST_APPLIED,
    encode_data,
    secret_data,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.live import keys
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.evaluators import trust
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.render import config_digest
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.render.manifests import Item
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.renewal.planner import (
    Refresh,
    Seen,
    next_steps,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.renewal.progress import RENEWAL, Renewal
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.renewal.renewer import _foreseen
from cryptography.hazmat.primitives.serialization import Encoding

from tests.harness.kube import workload
from tests.unit.test_substrate_render import KEYS, rendered

NOW = datetime.now(UTC).replace(microsecond=0)
SIGNER = "podidentity.podcert.ate.dev/identity"
POOL = keys.SIGNER_POOLS[SIGNER]


def content(pool):
    return json.loads(secret_data(pool)["pool"])


def edited(pool, change):
    parsed = content(pool)
    change(parsed)
    return {**pool, "data": {**pool["data"], **encode_data({"pool": json.dumps(parsed)})}}


def in_pem_form(pool):
    pair = {name: value.decode() for name, value in secret_data(pool).items()}
    entry = {"ID": "own", "SigningKeyPEM": pair["tls.key"], "RootCertificatePEM": pair["tls.crt"], "Later": 1}
    return {**pool, "data": encode_data({"pool": json.dumps({"CAs": [entry], "Unknown": True})})}


OTHER_KEY = content(KEYS[keys.ACTOR_CA_POOL])["CAs"][0]["SigningKeyPKCS8"]


@pytest.mark.parametrize(
    ("ref", "change", "reason"),
    [
        (POOL, lambda pool: pool["CAs"][0].pop("SigningKeyPKCS8"), "private key is missing"),
        (POOL, lambda pool: pool["CAs"][0].update(SigningKeyPKCS8="AAAA"), "private key is missing or unreadable"),
        (POOL, lambda pool: pool["CAs"][0].update(SigningKeyPKCS8=OTHER_KEY), "does not match its root"),
        (POOL, lambda pool: pool["CAs"].append({"ID": "2", "SigningKeyPKCS8": OTHER_KEY}), "root certificate is miss"),
        (POOL, lambda pool: pool.update(ActiveForSigning="2"), "no entry to sign with"),
        (POOL, lambda pool: pool.update(CAs=[7]), "malformed"),
        (keys.JWT_POOL, lambda pool: pool["Authorities"][0].update(SigningKeyPKCS8="AAAA"), "unreadable"),
        (keys.JWT_POOL, lambda pool: pool["Authorities"][0].update(SigningKeyPKCS8=OTHER_KEY), "its algorithm"),
    ],
)
def test_a_pool_that_cannot_sign_has_failed(ref, change, reason):
    verdict = trust.key_pool_verdict(ref, edited(KEYS[ref], change), NOW)
    assert (verdict.state, reason in verdict.reason) == ("failed", True)


def test_only_a_request_that_is_late_and_can_be_signed_counts_against_the_signer():
    def request(signer=SIGNER, age=60, **rest):
        created = {"creationTimestamp": (NOW - timedelta(seconds=age)).isoformat()}
        return {"metadata": created, "spec": {"signerName": signer, "podUID": "u"}, **rest}

    late, serving = request(), request("servicedns.podcert.ate.dev/identity")
    others = [request(age=2), request("example.org/other"), request(status={"conditions": [{"type": "Issued"}]})]
    assert trust.overdue([late, *others], NOW.timestamp()) == [late]
    pod = {"metadata": {"uid": "u", "labels": {"app": "a"}}}
    assert trust.is_owed(late, pod, [])
    assert not trust.is_owed(late, None, [])
    assert not trust.is_owed(serving, pod, [{"spec": {}}, {"spec": {"selector": {"app": "b"}}}])
    assert trust.is_owed(serving, pod, [{"spec": {"selector": {"app": "a"}}}])
    assert not trust.is_owed(serving, pod, [{"spec": {"type": "ExternalName", "selector": {"app": "a"}}}])


class World:
    """One pool, and a signer that publishes it at once."""

    def __init__(self, pool):
        self.pool, self.now, self.pods = pool, NOW, []

    def look(self, rotation="new"):
        pem = "".join(root.public_bytes(Encoding.PEM).decode() for root in keys.roots(self.pool))
        bundles = [{"spec": {"signerName": SIGNER, "trustBundle": pem}}]
        return next_steps(Seen(self.now, {POOL: self.pool}, bundles, pods=self.pods), rotation)

    def settle(self, rotation="new", seconds=10):
        """Takes steps until none is left, and returns the last look."""
        while True:
            self.now += timedelta(seconds=seconds)
            steps = self.look(rotation)
            if not steps.rewrites:
                return steps
            self.pool = steps.rewrites[POOL].after

    @property
    def step(self):
        return (renewal := Renewal.of(self.pool)) and renewal.step


def worker(placed, **status):
    source = {"clusterTrustBundle": {"name": "podidentity.podcert.ate.dev:identity:primary-bundle"}}
    metadata = {"name": "w", "namespace": "n", "creationTimestamp": NOW.isoformat()}
    scheduled = {"type": "PodScheduled", "status": "True", "lastTransitionTime": placed and placed.isoformat()}
    spec = {"nodeName": "node1" if placed else "", "volumes": [{"projected": {"sources": [source]}}]}
    status["conditions"] = [scheduled]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}


def test_a_renewal_keeps_the_pem_form_and_unknown_fields():
    world = World(in_pem_form(KEYS[POOL]))
    (old,) = content(world.pool)["CAs"]
    world.settle()
    both = content(world.pool)
    assert (both["Unknown"], both["CAs"][1], both["ActiveForSigning"]) == (True, old, both["CAs"][0]["ID"])
    assert set(both["CAs"][0]) == {"ID", "SigningKeyPEM", "RootCertificatePEM"}
    assert (set(world.pool["data"]), keys.damage(POOL, world.pool)) == ({"pool"}, "")
    annotations = world.pool["metadata"]["annotations"]
    annotations[RENEWAL] = json.dumps({**json.loads(annotations[RENEWAL]), "later": 1})
    world.now += timedelta(hours=26)
    assert json.loads(world.look().rewrites[POOL].after["metadata"]["annotations"][RENEWAL])["later"] == 1


def test_the_tls_pair_follows_the_root_that_signs():
    world = World(KEYS[POOL])
    world.settle()
    assert keys.roots(in_pem_form(world.pool)) == keys.roots(world.pool)[:1] != keys.roots(KEYS[POOL])
    assert keys.is_readable(POOL, in_pem_form(world.pool))


@pytest.mark.parametrize(
    ("pod", "step"),
    [
        (worker(NOW), "published"),
        (worker(None), "signing"),
        (worker(NOW, phase="Failed"), "signing"),
        (worker(NOW + timedelta(seconds=25)), "signing"),
    ],
    ids=["running", "on no node", "ended", "made early and placed late"],
)
def test_only_a_pod_that_may_have_read_the_old_bundle_holds_the_switch_up(pod, step):
    world = World(KEYS[POOL])
    world.pods = [pod]
    warnings = world.settle().warnings
    assert (world.step, ["n/w" in line for line in warnings]) == (step, [True] * (step == "published"))


def test_a_root_that_has_left_the_bundle_is_published_again_before_it_signs():
    world = World(KEYS[POOL])
    world.pods = [worker(NOW)]
    world.settle()
    after = next_steps(Seen(world.now, {POOL: world.pool}), "new").rewrites[POOL].after
    assert Renewal.of(after).step == "added"


def test_another_value_waits_for_the_renewal_under_way():
    world = World(KEYS[POOL])
    world.settle()
    (second, _first) = keys.roots(world.pool)
    assert "takes effect once" in world.settle("newer").notes[0]
    world.now += timedelta(hours=26)
    world.settle("newer")
    assert (world.step, keys.roots(world.pool)[1:]) == ("signing", [second])


@pytest.mark.parametrize(
    ("pool", "said"),
    [
        (keys.ca_pool(POOL, NOW - timedelta(days=366)), "cannot be renewed by overlap: its root has expired"),
        ({**KEYS[POOL], "immutable": True}, "cannot be renewed by overlap: its Secret is immutable"),
        (keys.ca_pool(POOL, NOW - timedelta(days=364, hours=20)), "before all that it signed has been renewed"),
    ],
)
def test_it_says_where_overlap_cannot_work(pool, said):
    assert said in World(pool).settle().warnings[0]


def test_the_warning_stays_until_the_new_root_signs():
    world = World(keys.ca_pool(POOL, NOW - timedelta(days=330)))

    def warning():
        return trust.expiry_warning(POOL, trust.key_pool_verdict(POOL, world.pool, world.now))

    assert "Set substrate_key_rotation" in warning()
    world.pods = [worker(NOW)]
    world.settle()
    assert "goes on with the renewal that substrate_key_rotation began" in warning()
    world.pods = []
    world.settle()
    assert warning() == ""
    world.now += timedelta(days=330)  # No run has dropped the old root.
    assert "Set substrate_key_rotation" in warning()


def test_the_dropped_key_leaves_kubectls_copy_of_the_secret_too():
    (old,) = content(KEYS[POOL])["CAs"]
    world = World(copy.deepcopy(KEYS[POOL]))
    world.pool["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(old)}
    world.settle()
    world.now += timedelta(hours=26)
    world.settle()
    assert (world.step, old["SigningKeyPKCS8"] in json.dumps(world.pool)) == (None, False)


def test_a_replaced_pool_rolls_the_database_that_only_trusts_it():
    replaced = keys.complete({**KEYS, POOL: None}, NOW)
    pairs = zip(rendered().items, rendered(secrets=replaced).items, strict=True)
    rolled = {new.stage for old, new in pairs if old != new}
    assert rolled == {"signer", "database", "api", "controller", "atelet", "router", "egress"}


def test_a_plan_shows_the_database_as_reloaded():
    reasons = [_foreseen(Refresh(stage, workload("StatefulSet", "s"))).reason for stage in ("database", "api")]
    assert ["reloads" in reason for reason in reasons] == [True, False]


def test_aliases_hide_a_renewal_and_no_other_change():
    items, renewed = rendered().items, dict(KEYS)
    for ref in (*keys.CA_POOLS, POOL):
        after = {**renewed, ref: copy.deepcopy(keys.with_new_root(renewed[ref], NOW))}
        after[keys.ACTOR_CA_CERTS] = keys.actor_ca_certs(after[keys.ACTOR_CA_POOL])
        aliases = config_digest.aliases_across([items], renewed, after)
        after[ref]["metadata"]["annotations"] = {config_digest.ALIASES: aliases}
        renewed = after
        assert rendered(secrets=renewed).items == items
    changed = rendered(secrets=renewed, token_issuer="https://other").items
    assert "api" in {new.stage for old, new in zip(items, changed, strict=True) if old != new}


def test_the_digest_is_the_one_that_earlier_releases_gave():
    sources = [
        {"podCertificate": {"signerName": "servicedns.podcert.ate.dev/identity"}},
        {"clusterTrustBundle": {"signerName": SIGNER}},
        {"secret": {"name": keys.ACTOR_CA_POOL.name}},
    ]
    body = workload("StatefulSet", "s", pod={"volumes": [{"projected": {"sources": sources}}]})
    body["metadata"]["namespace"] = "ate-system"
    config_digest.tie_to_configuration(
        [Item("database", body)], {ref: {"data": {"pool": ref.name}} for ref in keys.KEYS}
    )
    assert list(body["spec"]["template"]["metadata"]["annotations"].values()) == ["f2074343624ca3fb"]
