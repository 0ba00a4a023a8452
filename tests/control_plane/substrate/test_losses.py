"""No key pool or database volume goes without consent, in any verb or with any other platform in the run."""

import random
from functools import partial

import pytest

from tests.harness.cluster.processes import wait_for
from tests.harness.damage import SEEDS, damaged_claim, damaged_key, precious
from tests.harness.jr2.instance import NO_PARTS, Instance
from tests.harness.kube import Kube
from tests.harness.operations import consent_to, failure, succeeded
from tests.harness.substrate.install import POOL, SITE

DATABASE = "data-postgres-0"
POOLS = {
    "ate-system": ("actor-id-jwt-pool", "actor-id-ca-pool"),
    "podcertificate-controller-system": ("service-dns-ca-pool", "pod-identity-ca-pool"),
}


@pytest.fixture
def install(installed):
    wait_for("the database's claim", lambda: installed.kube.get("pvc", DATABASE))
    return installed


def test_a_typo_for_one_platform_stops_the_others_before_any_write(install, ansible, kube, no_writes):
    jr2 = Instance(install.cluster, kube)
    variables = {**jr2.variables, **install.old, **NO_PARTS}
    with no_writes():
        message = ansible.fail("site.yml", {**variables, "substrate_worker_pools": [{**POOL, "template": {"typo": 1}}]})
    assert "typo: field not declared" in message
    succeeded(jr2.converge(**NO_PARTS))
    with no_writes():
        forgotten = {"agentinfra_teardown": "jr2,registration", "agentinfra_purge": True}
        assert "registration_owner: is required" in ansible.fail("teardown.yml", {**variables, **forgotten})


def test_a_deleted_pool_is_a_reported_loss_and_a_damaged_one_takes_consent(install, no_writes):
    kube = install.kube
    kube("delete", "secret", "actor-id-jwt-pool")
    assert [loss["consent"] for loss in succeeded(install.converge())["losses"]] == ["the deletion of its Secret"]
    kube.patch("secret", "actor-id-ca-pool", {"stringData": {"pool": "{}"}})
    with no_writes():
        refused = install.converge()
    assert len(succeeded(install.converge(**consent_to(refused)))["losses"]) == 1
    assert "SigningKeyPKCS8" in kube.secret("actor-id-ca-pool")["pool"]


def test_a_lost_database_is_not_made_anew_in_silence(install, no_writes):
    install.kube("scale", "statefulset", "postgres", "--replicas=0")
    wait_for("its pod to go", lambda: "postgres-0" not in install.kube.names("pod"))
    install.kube("delete", "pvc", DATABASE)
    with no_writes():
        refused = install.converge()
    assert f"{DATABASE} is gone" in failure(refused)
    succeeded(install.converge(**consent_to(refused)))
    install.kube("scale", "statefulset", "postgres", "--replicas=1")  # Its manifest leaves the count to others.


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_lost_with_each_stateful_object_damaged_or_each_variable_dropped(install, seed):
    def nothing_is_lost(case, *verbs):
        before = precious(install.kube, "--all-namespaces")
        for verb in verbs:
            result = verb()
            assert precious(install.kube, "--all-namespaces") == before, (case, verb, result.get("msg"))

    chance = random.Random(seed)
    succeeded(install.converge())
    for name in chance.sample(sorted(SITE), len(SITE)):
        if name.startswith("substrate_") and name != "substrate_install":
            nothing_is_lost(name, partial(install.converge, **{name: None}), partial(install.upgrade, **{name: None}))
    # Deleting a pool is consent, so pools are only damaged.
    damages = [
        partial(damaged_key, Kube(install.cluster, namespace), name, "pool", chance, ("drop", "empty", "cut"))
        for namespace, names in POOLS.items()
        for name in names
    ]
    damages.append(partial(damaged_claim, install.kube, DATABASE, chance, "postgres"))
    chance.shuffle(damages)
    for number, damage in enumerate(damages, 1):
        teardown = [install.teardown, install.converge] if number == len(damages) else []
        with damage() as case:
            nothing_is_lost(case, install.converge, install.upgrade, install.rollback, *teardown)
