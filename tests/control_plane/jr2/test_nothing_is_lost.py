"""Whatever is damaged or forgotten, no verb deletes or replaces a volume, a key or the CA without consent."""

import random
from functools import partial

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.steps.layers import ROLE_LAYERS

from tests.harness.cluster.processes import wait_for
from tests.harness.damage import SEEDS, damaged_claim, damaged_key, precious
from tests.harness.jr2.instance import ALL_PARTS, CONVERSATIONS, HARNESS
from tests.harness.operations import succeeded

KEYS = {
    "jr2-instance": ("JR2_SIGNING_KEY", "JR2_INSTANCE_TOKEN", "JR2_PUBLISH_TOKEN"),
    "jr2-held-ca": ("ca.crt", "ca.key"),
}
STATEFUL_VARIABLES = {"jr2_storage_size": "2Gi", "jr2_storage_class": "fast", "jr2_held_ca_rotation": "2026"}


@pytest.fixture
def installed(instance, kube):
    instance.variables.update(STATEFUL_VARIABLES)
    succeeded(instance.converge())
    wait_for("the Harness's claim", lambda: kube.get("pvc", CONVERSATIONS))
    return instance


def nothing_is_lost(kube, case, *verbs):
    before = precious(kube)
    for verb in verbs:
        result = verb()
        assert precious(kube) == before, (case, verb, result.get("msg"))


@pytest.mark.parametrize("seed", SEEDS)
def test_with_each_stateful_object_damaged_in_turn(installed, kube, seed):
    chance = random.Random(seed)
    damages = [
        partial(damaged_claim, kube, "jr2-state", chance),
        partial(damaged_claim, kube, CONVERSATIONS, chance, HARNESS),
    ]
    for name, entries in KEYS.items():
        for entry in entries:
            # A token that is cut short is still a token, which a converge rightly takes up.
            ways = ("delete", "drop", "empty") if "TOKEN" in entry else ("delete", "drop", "empty", "cut")
            damages.append(partial(damaged_key, kube, name, entry, chance, ways))
    chance.shuffle(damages)
    # The first round meets a running Instance, up to the teardown at its end. The second meets one that is torn down.
    for number, damage in enumerate(damages * 2, 1):
        layer = partial(installed.step, chance.choice(ROLE_LAYERS[3:7]))
        teardown = [installed.teardown] if number >= len(damages) else []
        with damage() as case:
            nothing_is_lost(kube, case, *teardown, installed.converge, layer, installed.status)
        if number == len(damages):
            succeeded(installed.teardown())


@pytest.mark.parametrize("seed", SEEDS)
def test_with_each_variable_dropped_in_turn(installed, kube, seed):
    chance, names = random.Random(seed), [*ALL_PARTS, *STATEFUL_VARIABLES]
    chance.shuffle(names)
    for name in names:
        layer = partial(installed.step, chance.choice(ROLE_LAYERS[3:7]), **{name: None})
        nothing_is_lost(kube, name, partial(installed.converge, **{name: None}), layer)
    for name in names:
        nothing_is_lost(kube, name, partial(installed.teardown, **{name: None}))
    for name in ALL_PARTS:
        nothing_is_lost(kube, name, partial(installed.converge, **{name: None}))
