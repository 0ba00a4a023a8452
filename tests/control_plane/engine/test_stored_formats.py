"""What the first release stored opens whole, and what a later release adds to it is kept."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply.inventory import Inventory
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply.reconciler import Home, Plan, Reconciler
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.cluster import connect
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.objects import Ref
from ansible_collections.agentinfra.kube.plugins.module_utils._registration import ledger as ledger_module
from ansible_collections.agentinfra.kube.plugins.module_utils._registration.ledger import Entry, Ledger
from ansible_collections.agentinfra.kube.plugins.module_utils._registration.records import Key
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.move import census
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.asset_check import AssetCheck
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.stored import asset_results
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.stored import record as record_module
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.stored.record import Move, Record
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.stored.release import pack, unpack

from tests.harness.kube import Kube, manifest
from tests.harness.released import config_map

HOME = "stored-formats"
LATER = {"later": {"kept": [1]}}
BOT, OUT = Key("ActorTemplate", "billing", "bot"), Key("Gateway", "billing", "out")
PLANNER, SRC = Key("Model", "billing", "planner"), Key("Workspace", "billing", "src")


@pytest.fixture(scope="module")
def api(control_plane):
    """The fixed names are moved to `HOME`, since other tests share the cluster and would take them for an install."""
    fixed = {
        "substrate-installed": (record_module, "INVENTORY"),
        "substrate-assets": (asset_results, "RESULTS"),
        "substrate-census": (census, "CENSUS"),
        "ledger": (ledger_module, "LEDGER"),
    }
    Kube(control_plane, HOME).create(manifest("Namespace", HOME), *map(moved, ("jr2-converged", "set", *fixed)))
    with pytest.MonkeyPatch.context() as patch, connect(Task({}), {"kubeconfig": str(control_plane.kubeconfig)}) as api:
        for name, (module, constant) in fixed.items():
            assert getattr(module, constant) == Ref.of(config_map(name))
            patch.setattr(module, constant, Ref.of(moved(name)))
        yield api


@pytest.fixture
def restore(cluster):
    """Puts a fixture in the cluster, with some of its data replaced."""

    def put(name, changes=None):
        body = moved(name)
        body["data"] |= changes or {}
        cluster.kubectl("replace", "--validate=false", "-f-", input=json.dumps(body))
        return body

    return put


@pytest.fixture
def save(api):
    """Writes an inventory or the ledger under a lock, if it differs from what is stored."""

    def write(stored):
        is_inventory = isinstance(stored, Inventory)
        differs = stored.unsaved()
        with Reconciler(Task({}), api, Home(Ref("v1", "ConfigMap", "lock", HOME), "the test"), None) as held:
            held.reconcile(
                lambda: Plan(other_work=bool(differs)),
                lambda plan: held.writer.save(stored) if is_inventory else stored.save(held.writer),
            )

    return write


def moved(name):
    body = config_map(name)
    body["metadata"]["namespace"] = HOME
    return body


def listed(body):
    return json.loads(body["data"]["inventory.json"])


def with_notes(name, **notes):
    inventory = listed(config_map(name))
    return {"inventory.json": json.dumps({**inventory, "notes": inventory["notes"] | notes}, separators=(",", ":"))}


def opened(notes):
    return json.loads(notes["state"]), unpack(notes["releases"])


def rows(body):
    return {row["name"]: row for row in json.loads(body["data"]["ledger.json"])}


@pytest.mark.parametrize(
    ("name", "owner", "count", "notes"),
    [
        ("jr2-converged", "the jr2 Instance released-jr2", 30, set()),
        ("jr2-torn-down", "the jr2 Instance released-jr2", 3, {"tornDown"}),
        ("set", "the set web of ansible in released-set", 3, set()),
        ("substrate-mid-upgrade", "the Substrate install", 41, {"state", "releases"}),
    ],
)
def test_an_inventory_opens_whole(api, restore, save, no_writes, name, owner, count, notes):
    body = restore(name)
    inventory = Inventory.read(api, Ref.of(body), owner)
    assert (len(inventory.entries), set(inventory.notes)) == (count, notes)
    assert inventory.notes == listed(body)["notes"]
    assert {
        (ref.api_version, ref.kind, ref.namespace, ref.name, e.layer, e.uid) for ref, e in inventory.entries.items()
    } == {tuple(item.values()) for item in listed(body)["objects"]}
    with no_writes():
        save(inventory)


@pytest.mark.parametrize(
    ("name", "move", "torn_down", "count"),
    [
        ("substrate-installed", None, False, 41),
        ("substrate-mid-upgrade", Move("upgrade", "v1", "v2"), False, 41),
        ("substrate-torn-down", None, True, 6),
    ],
)
def test_substrates_record_opens_whole(api, restore, save, no_writes, name, move, torn_down, count):
    notes = listed(restore(name))["notes"]
    record = Record.read(api)
    assert (record.installed, record.previous, record.move, record.torn_down) == ("v1", "", move, torn_down)
    assert (list(record.releases), len(record.inventory.entries)) == (["v1", "v2"] if move else ["v1"], count)
    release = record.releases["v1"]
    assert record.proven == release.images and release.images["ateapi"].startswith("localhost/ateapi@sha256:")
    assert record.migrations == release.migrations and list(release.migrations) == ["000001_initial.sql"]
    assert (release.commit[:7], release.tree[:7], len(release.items)) == ("7e70a50", "9578786", 44)
    assert (release.atelet["metadata"]["name"], release.database_schema) == ("atelet-v1", "public")
    with no_writes():
        assert not record.is_unsaved
        save(record.inventory)

    record.inventory.notes.clear()  # So that nothing can be copied from what was read.
    assert record.as_notes()["state"] == notes["state"]
    assert opened(record.as_notes()) == opened(notes)


def test_an_inventory_keeps_unknown_fields(api, restore, save, no_writes):
    stored = listed(config_map("set")) | LATER
    stored["objects"][0] |= LATER
    ref = Ref.of(restore("set", {"inventory.json": json.dumps(stored), "later": "kept"}))
    inventory = Inventory.read(api, ref, stored["owner"])
    with no_writes():
        save(inventory)
    inventory.notes["new"] = stored["notes"]["new"] = "note"
    save(inventory)
    assert (listed(api.get(ref)), api.get(ref)["data"]["later"]) == (stored, "kept")


def test_substrates_record_keeps_unknown_fields(api, restore, save):
    name = "substrate-mid-upgrade"
    state, stored = opened(listed(config_map(name))["notes"])
    for level in (state, state["move"], stored, *stored["releases"]):
        level |= LATER
    stored["releases"][0]["items"][0].append(LATER)
    restore(name)
    rendered = Record.read(api).releases
    restore(name, with_notes(name, state=json.dumps(state), releases=pack(stored)))

    record = replace(Record.read(api), releases=rendered)
    assert not record.is_unsaved

    record = replace(record, proven={}, releases={**rendered, "v1": replace(rendered["v1"], given=[])})
    assert record.is_unsaved
    record.inventory.notes = record.as_notes()
    save(record.inventory)
    state["proven"], stored["releases"][0]["given"] = {}, []
    assert opened(Record.read(api).inventory.notes) == (state, stored)

    record = record.moving(Move("rollback", "v2", "v1"), record.releases["v1"])
    assert opened(record.as_notes())[0]["move"] == {"kind": "rollback", "source": "v2", "target": "v1"}


def test_the_asset_results_open_whole(api, restore):
    data = restore("substrate-assets")["data"]
    check = AssetCheck(api, None, Task({}))
    ((archive, hashes),) = check.first.items()
    assert set(hashes) == {"runsc", "bin/shim"}
    assert check.sightings["node1"].entries[archive] == hashes
    assert {name: seen.trouble for name, seen in check.sightings.items()} == {"node1": "", "node2": "it is NotReady"}
    assert asset_results.as_data(check.first, check.sightings, data) == data
    assert unpack(asset_results.as_data(check.first, check.sightings, {})["results"]) == unpack(data["results"])


def test_the_asset_results_keep_unknown_fields():
    stored = unpack(config_map("substrate-assets")["data"]["results"]) | LATER
    stored["nodes"]["node1"] |= LATER
    data = {"results": pack(stored), "later": "kept"}
    first, sightings = asset_results.from_data(data)
    assert asset_results.as_data(first, sightings, data) == data

    written = asset_results.as_data(first, {"node1": replace(sightings["node1"], unfinished=True)}, data)
    stored["nodes"] = {"node1": stored["nodes"]["node1"] | {"unfinished": True}}
    assert {**written, "results": unpack(written["results"])} == {"results": stored, "later": "kept"}


def test_the_census_opens_whole(api):
    before = census.stored(SimpleNamespace(cluster=api))
    assert before["actors"] == {"billing/asleep": "906b496d SUSPENDED"}
    comparison = census.compare(before | LATER, before | {"templates": {}})
    assert comparison.missing == ["template billing/bot"]
    counts = {kind: count["before"] for kind, count in comparison.counts.items() if count}
    assert counts == {"actors": 1, "templates": 1, "snapshots": 1, "volumes": 2}


def test_the_ledger_opens_whole(api, restore, save, no_writes):
    body = restore("ledger")
    ledger = Ledger.read(api)
    assert {key: (e.owner, bool(e.digest), bool(e.identity), bool(e.intent)) for key, e in ledger.entries.items()} == {
        BOT: ("team-a", True, True, False),
        OUT: ("team-b", True, True, False),
        PLANNER: ("team-a", False, False, True),
        SRC: ("team-a", True, True, True),
    }
    with no_writes():
        save(ledger)

    restore("ledger", {"ledger.json": "[]"})
    anew = Ledger.read(api)
    anew.entries |= ledger.entries
    save(anew)
    assert api.get(Ref.of(body))["data"] == body["data"]


def test_the_ledger_keeps_unknown_fields(api, restore, save, no_writes):
    later = [LATER | row for row in rows(config_map("ledger")).values()]
    body = restore("ledger", {"ledger.json": json.dumps(later), "later": "kept"})
    ledger, expected = Ledger.read(api), rows(body)
    with no_writes():
        save(ledger)

    ledger.set(PLANNER, None)  # A batch does this before it records a new intent.
    ledger.set(PLANNER, Entry("team-a", "proto", "digest", "identity", stored="stored"))
    ledger.set(OUT, None)
    save(ledger)
    del expected["out"], expected["planner"]["intent"]
    expected["planner"] |= {"proto": "proto", "digest": "digest", "identity": "identity", "stored": "stored"}
    live = api.get(Ref.of(body))
    assert (rows(live), live["data"]["later"]) == (expected, "kept")
    assert Ledger.read(api).entries == ledger.entries


def test_a_missing_field_is_still_damage(api, restore):
    restore("substrate-installed", with_notes("substrate-installed", state='{"installed": "v1"}'))
    restore("ledger", {"ledger.json": json.dumps([BOT.as_result()])})
    restore("substrate-assets", {"results": pack({"first": {}, "nodes": {"node1": {}}})})
    for read in (Record.read, Ledger.read, lambda api: AssetCheck(api, None, Task({}))):
        with pytest.raises(Failure, match="is damaged"):
            read(api)
