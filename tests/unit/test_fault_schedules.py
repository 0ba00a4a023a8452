"""`make faults` covers what it says, strikes where it says, and notices each kind of harm."""

import base64
from collections import Counter
from types import SimpleNamespace

import pytest

from tests.harness.playbooks import ROOT
from tests.harness.proxy import Request
from tools.faults.case import Case, Order
from tools.faults.catalog import VERBS
from tools.faults.saboteur import Saboteur
from tools.faults.schedule import TWO_AT_ONCE, Schedule, Trouble, schedule_of
from tools.faults.witness import Witness

KEY, OTHER_KEY = "the-first-private-key", "another-private-key"


def test_any_400_seeds_in_a_row_give_each_verb_its_share_and_meet_every_trouble():
    schedules = [schedule_of(seed) for seed in range(123, 523)]
    assert Counter(each.verb for each in schedules) == {verb: verb.share for verb in VERBS}
    assert {each.trouble for each in schedules} == set(Trouble)
    assert schedules == [schedule_of(seed) for seed in range(123, 523)]


def test_every_verb_meets_a_second_run():
    assert {each.verb for each in map(schedule_of, range(400)) if each.trouble in TWO_AT_ONCE} == set(VERBS)


def test_every_playbook_that_reaches_a_cluster_is_played_by_some_verb():
    sites = "".join(file.read_text() for file in (ROOT / "tools/faults/sites").glob("*.py"))
    unplayed = {file.name for file in (ROOT / "playbooks").glob("*.yml") if f'"{file.name}"' not in sites}
    assert unplayed == {"jr2_kit_push.yml", "jr2_pack.yml"}


@pytest.mark.parametrize(
    ("writes", "requests", "moment"),
    [(0, 2, "POST /reviews"), (1, 0, "POST /leases"), (2, 0, "PATCH /b"), (2, 1, "GET /c")],
)
def test_the_moment_is_counted_in_writes_and_then_in_requests(writes, requests, moment):
    saboteur, strikes = Saboteur(lambda _request: None, Schedule(0, VERBS[0], Trouble.KILL, writes, requests)), []
    saboteur.strike = lambda: strikes.append(saboteur.struck_after)
    for line in ("GET /a", "POST /reviews", "POST /leases", "PATCH /b?dryRun=All", "PUT /leases", "PATCH /b", "GET /c"):
        saboteur.answered(Request(*line.split(), {}, b""))
    assert strikes == [moment]


def faults_after(*states, output="", **case):
    """Each state changes some of a site that has one key and one volume."""
    now = {"keys": {"signing": (KEY,)}, "holdings": {"volume": "1"}, "orphans": set()}
    site = SimpleNamespace(canaries=["canary-value"], **{name: lambda name=name, **_: now[name] for name in now})
    witness = Witness(site, Case(Order("apply"), print, **case), "the-token")
    witness.hear(output)
    for state in states:
        now.update(state)
        witness.look_at_keys()
    try:
        witness.check(settled=True)
    except AssertionError as error:
        return str(error)
    return ""


def test_a_key_changes_only_when_it_must_and_then_once():
    first, second = ({"keys": {"signing": (key,)}} for key in (KEY, OTHER_KEY))
    assert faults_after(first) == faults_after(second, replaces=["signing"]) == ""
    assert faults_after(second, first) == "the key signing changed 2 times, not 0"
    assert faults_after(second, first, replaces=["signing"]) == "the key signing changed 2 times, not 1"
    assert faults_after(replaces=["signing"]) == "the key signing changed 0 times, not 1"
    assert faults_after({"keys": {}}) == faults_after({"keys": {}}, first, purges=True) == "the key signing was deleted"


def test_only_a_purge_may_remove_a_volume_and_nothing_may_be_orphaned():
    assert faults_after({"keys": {}, "holdings": {}}, purges=True) == ""
    assert faults_after({"holdings": {}}) == faults_after({"holdings": {"volume": "2"}}) == "volume was lost"
    assert faults_after({"orphans": {"Pod/left"}}) == "Pod/left is orphaned"


@pytest.mark.parametrize("before", ["", "{", '{"'])
def test_a_secret_is_found_inside_base64_too(before):
    encoded = base64.b64encode(f'{before}{KEY}"}}'.encode()).decode()
    assert faults_after(output=encoded) == "the key signing was printed"
    assert faults_after(output="a canary-value") == "a secret of the variables was printed"
    assert faults_after(output="Bearer the-token") == "the cluster's token was printed"
