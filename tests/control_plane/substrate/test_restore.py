"""Backup and restore where no pod runs: the keys and the owners of an install with an external database."""

import contextlib
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._archive.request import RestoreRequest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._core.inputs import Input
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.live import keys
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.saved.database import Database, Survey

from tests.harness.cluster import ControlPlane
from tests.harness.kube import manifest
from tests.harness.operations import call, consent_to, failure, succeeded
from tests.harness.registration.documents import template
from tests.harness.substrate import backups, key_pools
from tests.harness.substrate.install import without_pods
from tests.harness.substrate.kills import killed_until_done

EXTERNAL = {"substrate_database": {"url": "postgresql://app:canary-password@db.example.org/ate"}}
RENEWING = {**EXTERNAL, "substrate_key_rotation": "spring"}
OWNER = {"registration_owner": "team-a", "registration_actor_templates": [template()]}


def set_ledger(install, *names):
    rows = [
        {"kind": "ActorTemplate", "atespace": "billing", "name": name, "owner": "a", "proto": "p"} for name in names
    ]
    backups.registration(install)("delete", "configmap", "ledger", "--ignore-not-found")
    backups.registration(install).create(
        manifest("ConfigMap", "ledger", data={"format": "1", "ledger.json": json.dumps(rows)})
    )


def restore(install, saved, check_mode=False, **changes):
    return install.call("restore", {**install.old, **EXTERNAL, **saved, **changes}, check_mode=check_mode)


@pytest.fixture(scope="module")
def source(sources):
    """In the middle of a key renewal."""
    with ControlPlane() as cluster:
        install = without_pods(cluster, sources)
        succeeded(install.converge(**EXTERNAL))
        succeeded(install.converge(**RENEWING))
        backups.grant_backup_rights(install)
        set_ledger(install, "bot", "helper")
        yield install


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return backups.Backups(tmp_path_factory.mktemp("backups"))


@pytest.fixture(scope="module")
def saved(source, store):
    uid = source.kube.get("namespace", "kube-system")["metadata"]["uid"]
    return store.take(source, impersonate_user=backups.ACCOUNT, cluster_uid=uid)


def test_a_backup_says_what_it_lacks_and_only_takes_the_locks(source, store):
    mark = source.cluster.audit.mark()
    result = succeeded(store.attempt(source))
    written = {
        (e["objectRef"]["resource"], e["objectRef"]["namespace"]) for e in source.cluster.audit.writes(since=mark)
    }
    assert written == {("leases", "ate-system"), ("leases", "agentinfra-registration")}
    assert set(result["substrate"]["key_pools"]) == backups.POOLS
    assert result["substrate"]["database_bytes"] is None
    for words in ("external database is not in the backup", "Buckets are not in the backup"):
        assert words in " ".join(result["notes"])


def test_a_backup_is_refused_with_no_install_no_database_or_half_an_upgrade(bare, installed, store, no_writes):
    assert "not installed here" in failure(store.attempt(bare))
    with no_writes():
        assert "StatefulSet ate-system/postgres has no ready pod" in failure(store.attempt(installed, check_mode=True))
    data = installed.kube.get("configmap", "agentinfra.substrate")["data"]
    inventory = json.loads(data["inventory.json"])
    move = {"kind": "upgrade", "source": "v1", "target": "v2"}
    inventory["notes"]["state"] = json.dumps({**json.loads(inventory["notes"]["state"]), "move": move})
    installed.kube.patch("configmap", "agentinfra.substrate", {"data": {"inventory.json": json.dumps(inventory)}})
    refused = store.attempt(installed)
    installed.kube.patch("configmap", "agentinfra.substrate", {"data": data})
    assert "in the middle of the upgrade from v1 to v2" in failure(refused)


def test_a_backup_that_does_not_fit_the_variables_is_refused(bare, saved, no_writes):
    with no_writes():
        assert "It is of version v1" in failure(bare.call("restore", {**bare.new, **EXTERNAL, **saved}))
        assert "its database was external" in failure(bare.call("restore", {**bare.old, **saved}))
        other_schema = {**EXTERNAL["substrate_database"], "schema": "other"}
        assert "Set schema: public" in failure(restore(bare, saved, substrate_database=other_schema))
        elsewhere = {**bare.old["substrate_snapshots"], "endpoint": "https://s3.example.org"}
        checked = succeeded(restore(bare, saved, check_mode=True, substrate_snapshots=elsewhere))
    assert checked["changed"]
    assert any("snapshots were in s3, and the variables name s3 at" in line for line in checked["warnings"])


def test_a_truncated_backup_is_refused_before_any_write(bare, saved, no_writes, tmp_path):
    cut = tmp_path / "cut.age"
    cut.write_bytes(Path(saved["agentinfra_backup_path"]).read_bytes()[:-1])
    with no_writes():
        assert str(cut) in failure(restore(bare, saved, agentinfra_backup_path=str(cut)))


def test_a_killed_restore_holds_off_every_other_verb_and_a_renewal_goes_on_after_it(source, saved, store, sources):
    with ControlPlane() as cluster:
        target = without_pods(cluster, sources)
        target.kill("restore", {**target.old, **EXTERNAL, **saved}, at="Wrote the stage definitions")
        registered = call("registration_converge", cluster, variables={**target.old, **OWNER})
        for refused in (target.converge(**EXTERNAL), target.upgrade(), target.rollback(), store.attempt(target)):
            assert "is unfinished; restore.yml goes on with it" in failure(refused)
        judged = call("substrate_status_info", cluster, variables={}, components=["keys"])
        assert "is unfinished; restore.yml goes on with it" in judged["msg"]
        assert "is unfinished, so no record was changed" in failure(registered)

        _, kills = killed_until_done(lambda: succeeded(restore(target, saved)), every=3)
        assert len(kills) > 2
        assert backups.key_pools(target) == backups.key_pools(source)
        assert backups.ledger(target) == backups.ledger(source)
        assert not succeeded(restore(target, saved))["changed"]

        assert "losses" not in succeeded(target.converge(**RENEWING))
        for name, pool in key_pools.pools(source).items():
            restored = key_pools.pools(target)[name]
            assert set(key_pools.roots(restored)) == set(key_pools.roots(pool))
            assert key_pools.renewal(restored)["new"] == key_pools.renewal(pool)["new"]
        assert key_pools.config_digests(target) == key_pools.config_digests(source)


def test_other_keys_and_owners_are_losses_and_a_teardown_gives_a_restore_up(source, saved):
    pools, ledger = backups.key_pools(source), backups.ledger(source)
    set_ledger(source, "bot")
    assert "losses" not in succeeded(restore(source, saved))
    assert backups.ledger(source) == ledger

    set_ledger(source, "bot", "later")
    source.kube("delete", "secret", "actor-id-jwt-pool")
    succeeded(source.converge(**RENEWING))
    mark = source.cluster.audit.mark()
    refused = restore(source, saved)
    assert not source.cluster.audit.writes(since=mark)
    changed = {f"restore-{name}" for name, pool in backups.key_pools(source).items() if pool[1] != pools[name][1]}
    assert {loss["name"].rpartition("-")[0] for loss in refused["losses"]} == {*changed, "substrate-ledger"}
    assert "ActorTemplate billing/later (a)" in refused["msg"]
    assert "not one that was approved" in failure(
        restore(source, saved, **consent_to(refused), agentinfra_expect_plan="0" * 64)
    )
    assert not source.cluster.audit.writes(since=mark)
    killed_until_done(lambda: succeeded(restore(source, saved, **consent_to(refused))))
    assert backups.key_pools(source)["actor-id-jwt-pool"] == pools["actor-id-jwt-pool"]
    assert backups.ledger(source) == ledger

    set_ledger(source)
    source.kill("restore", {**source.old, **EXTERNAL, **saved}, at="Wrote the stage keys")
    assert any("gives up the unfinished restore" in line for line in succeeded(source.teardown())["warnings"])
    assert backups.ledger(source)[1] == {}
    succeeded(source.converge(**RENEWING))


def test_a_record_that_arrives_before_the_api_server_stops_ends_the_restore(installed, store, no_writes):
    """The database's answers are scripted here. The test on nodes has the real one."""
    saved = take_of_an_empty_database(installed, store)
    installed.kube("wait", "--for=create", "pvc/data-postgres-0")
    with no_writes():
        assert "cannot be asked whether it is empty" in failure(installed.call("restore", saved))

    def survey(_database):
        return Survey() if installed.kube.get("deployment", "ate-api-server") else Survey(("actors",))

    # With kills, it is a later run that finds the record.
    for attempt in (lambda verb: verb(), lambda verb: killed_until_done(verb)[0]):
        with mock.patch.object(Database, "survey", survey):
            message = failure(attempt(lambda: installed.call("restore", saved)))
        assert "has records in actors" in message
        assert "losses" not in succeeded(installed.converge())
        assert backups.ledger(installed)[1] == {}


def test_no_key_is_replaced_while_the_database_does_not_answer(installed, store):
    saved = take_of_an_empty_database(installed, store)
    old = backups.key_pools(installed)
    installed.kube("wait", "--for=create", "pvc/data-postgres-0")
    installed.kube("delete", "secret", keys.JWT_POOL.name)
    succeeded(installed.converge())
    present = backups.key_pools(installed)
    assert present[keys.JWT_POOL.name] != old[keys.JWT_POOL.name]

    def survey(_database):
        return Survey() if installed.kube.get("deployment", "ate-api-server") else Survey(trouble="it is restarting")

    with empty_database(saved) as load:
        variables = {**saved, **consent_to(installed.call("restore", saved)), "agentinfra_timeout": 30}
        with mock.patch.object(Database, "survey", survey):
            for check_mode in (False, True, False):
                message = failure(installed.call("restore", variables, check_mode=check_mode))
                assert "can no longer be asked whether it is empty: it is restarting" in message
                assert backups.key_pools(installed) == present
        assert not load.called
        succeeded(installed.call("restore", variables))
    assert backups.key_pools(installed) == old
    assert "losses" not in succeeded(installed.converge())


def take_of_an_empty_database(installed, store):
    """No pod runs here, so the restore is not to wait for one."""
    with (
        mock.patch.object(Database, "survey", return_value=Survey()),
        mock.patch.object(Database, "dump", return_value=[b"dump"]),
    ):
        saved = store.take(installed)
    skipped = [*installed.old["agentinfra_skip_checks"], "substrate_signer", "substrate_database"]
    return {**installed.old, **saved, "agentinfra_skip_checks": skipped}


@contextlib.contextmanager
def empty_database(saved):
    """It stays without records, and a load marks it."""
    with RestoreRequest.read(Input(saved)).open(Task({}), "substrate") as archive:
        loaded = Survey(backup=archive.id)
    with (
        mock.patch.object(Database, "end_stray_loads"),
        mock.patch.object(Database, "run") as load,
        mock.patch.object(Database, "survey", lambda _: loaded if load.called else Survey()),
    ):
        yield load


def test_a_pool_that_has_expired_since_the_backup_does_not_block_the_restore(installed, store, no_writes):
    ref = keys.ACTOR_CA_POOL
    expired = keys.ca_pool(ref, datetime.now(UTC) - keys.ROOT_LIFETIME - timedelta(days=1))
    key_pools.patch(installed, ref.name, {"data": expired["data"]})
    installed.kube("delete", "secret", keys.JWT_POOL.name)
    saved = take_of_an_empty_database(installed, store)
    with empty_database(saved) as load:
        with no_writes():
            assert f"- {ref} has expired" in failure(installed.call("restore", saved))
        installed.kube("delete", "secret", ref.name)
        warnings = " ".join(succeeded(installed.call("restore", saved))["warnings"])
    assert load.called
    assert f"The backup's {ref} has expired, so it is made anew" in warnings
    assert f"The backup lacks {keys.JWT_POOL}, so it is made anew" in warnings
    assert "losses" not in succeeded(installed.converge())


def test_a_restore_says_why_it_cannot_load_and_loads_a_backup_with_no_records_only_once(installed, store, no_writes):
    saved = take_of_an_empty_database(installed, store)
    with empty_database(saved):
        with mock.patch.object(Database, "end_stray_loads", side_effect=Failure("A policy denies exec.")):
            assert "A policy denies exec" in failure(installed.call("restore", {**saved, "agentinfra_timeout": 1}))
        succeeded(installed.call("restore", saved))
        succeeded(installed.converge())
        with no_writes():
            assert "already restored" in succeeded(installed.call("restore", saved))["msg"]
