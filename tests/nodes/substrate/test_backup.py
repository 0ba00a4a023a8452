"""Actors, templates and owners are backed up, purged and restored, with real PostgreSQL."""

import subprocess

from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.saved import scripts

from tests.harness.cluster import NodeCluster, program
from tests.harness.cluster.processes import wait_for
from tests.harness.doubles.substrate import build
from tests.harness.operations import call, consent_to, failure, succeeded
from tests.harness.playbooks import Ansible
from tests.harness.registration.documents import CANARY, template
from tests.harness.substrate import backups
from tests.harness.substrate.install import Install

OWNERS = {
    owner: {"registration_owner": owner, "registration_actor_templates": [template(f"of-{owner}")]}
    for owner in ("team-a", "team-b")
}
RECORDS = "SELECT kind, key, body FROM records WHERE kind IN ('actor', 'template', 'tag') ORDER BY 1, 2"
TABLES = "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"
# In upstream's shape, which the double's own is not.
OUTBOX = """
CREATE SCHEMA up; CREATE TABLE up.worker_outbox (n int) PARTITION BY RANGE (n); CREATE INDEX ON up.worker_outbox (n);
CREATE UNLOGGED TABLE up.worker_outbox_default PARTITION OF up.worker_outbox DEFAULT;
CREATE UNLOGGED TABLE up.worker_outbox_p1 PARTITION OF up.worker_outbox FOR VALUES FROM (1) TO (2);
INSERT INTO up.worker_outbox VALUES (1), (2)"""


def register(install, owner, **changes):
    return call("registration_converge", install.cluster, variables={**install.old, **OWNERS[owner], **changes})


def psql(install, script):
    """As a restore runs it. Its input stays open until `communicate`, and a run that is killed just ends that."""
    kubectl = [program("kubectl"), f"--kubeconfig={install.cluster.kubeconfig}", "--namespace=ate-system"]
    command = [*kubectl, "exec", "-i", "postgres-0", "--", *scripts.PSQL]
    session = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    session.stdin.write(script)
    session.stdin.flush()
    return session


def await_session(install, condition):
    wait_for(condition, lambda: install.sql(f"SELECT pid FROM pg_stat_activity WHERE {condition}"))


def assert_the_rows_are_dumped_with_no_lock_on_the_outbox(install):
    maintenance = psql(install, b"BEGIN; LOCK TABLE up.worker_outbox;\n")
    await_session(install, "state = 'idle in transaction' AND query LIKE 'LOCK%'")
    assert "billing/asleep" in install.kube("exec", "postgres-0", "--", *scripts.DUMP_STEPS[1])
    maintenance.communicate()


def assert_a_write_under_way_is_seen(install, script):
    install.sql("CREATE SCHEMA other; CREATE TABLE other.actors (name text)")
    writer = psql(install, b"BEGIN; INSERT INTO other.actors VALUES ('late');\n")
    await_session(install, "state = 'idle in transaction' AND query LIKE 'INSERT%'")
    loader = psql(install, script)
    await_session(install, "wait_event_type = 'Lock'")
    writer.communicate(b"COMMIT;\n")
    assert b"the database is not empty: other.actors has rows" in loader.communicate()[1]
    assert install.sql("DELETE FROM other.actors") == "DELETE 1"


def assert_a_cut_off_dump_is_never_committed(install, script):
    row = script.index(b"billing/asleep")
    for end in (row, script.index(b"\n", row) + 1, script.rindex(b"COMMIT;")):
        psql(install, script[:end]).communicate()
        assert install.sql(TABLES) == "0"


def restore_on_a_second_cluster(site, saved, dump, ansible):
    """It is killed before the load, and again just after the commit."""
    variables = {**site.old, **saved}
    approval = {"agentinfra_expect_plan": succeeded(site.call("restore", variables, check_mode=True))["plan_digest"]}
    site.kill("restore", variables | approval, at="Loading Substrate's database")
    script = b"".join(scripts.load([dump], "other"))
    assert_a_cut_off_dump_is_never_committed(site, script)
    assert_a_write_under_way_is_seen(site, script)
    stray = psql(site, script[: script.rindex(b"COMMIT;")])
    await_session(site, "state = 'idle in transaction' AND query LIKE 'COMMENT%'")
    site.kill("restore", variables, at="Loaded Substrate's database")
    assert stray.communicate(b"COMMIT;\n")[1]
    assert "restore.yml goes on with it" in failure(site.converge())
    site.sql("INSERT INTO records VALUES ('journal', 'witness', '{}')")
    played = ansible.run("restore.yml", variables, "--diff", "-vvv")
    assert "snapshots may have moved on" in played.text
    assert CANARY not in played.output
    assert site.sql("SELECT key FROM worker_outbox") == "witness", "it was loaded twice, or with the old outbox"
    assert site.sql("SELECT count(*) FROM up.worker_outbox") == "0"
    assert site.kube.names("deployments") == set()


def test_records_keys_and_owners_come_back_on_a_second_cluster_and_on_the_first(site, ansible, no_writes, tmp_path):
    site.add_actors(asleep=("SUSPENDED", ""), busy=("RUNNING", "node1"))
    for owner in OWNERS:
        succeeded(register(site, owner))
    wait_for(
        "the golden snapshots", lambda: len(site.api.records(kind="tag")) == len(site.api.records(kind="template"))
    )
    site.sql(OUTBOX)
    backups.grant_backup_rights(site)
    saved = backups.Backups(tmp_path).take(site, impersonate_user=backups.ACCOUNT)
    records, pools, ledger = site.sql(RECORDS), backups.key_pools(site), backups.ledger(site)
    dump = "".join(site.kube("exec", "postgres-0", "--", *step) for step in scripts.DUMP_STEPS).encode()
    assert_the_rows_are_dumped_with_no_lock_on_the_outbox(site)

    with no_writes():
        assert "has records in actor_templates, actors, tags" in failure(site.call("restore", {**site.old, **saved}))

    site.suspend("busy")
    succeeded(site.teardown())
    site.kube("delete", "statefulset/postgres", "pvc/data-postgres-0")
    backups.delete_key_pools(site)
    backups.registration(site)("delete", "configmap", "ledger")

    doubles = build()
    with NodeCluster(nodes=1) as cluster:
        cluster.load_images(doubles.archive)
        second, folder = Install(cluster, doubles), tmp_path / "second"
        folder.mkdir()
        restore_on_a_second_cluster(second, saved, dump, Ansible(folder, cluster.kubeconfig))
        assert second.sql(RECORDS) == records
        assert not succeeded(second.call("restore", {**second.old, **saved}))["changed"]

        played = Ansible(folder, cluster.kubeconfig).run("site.yml", {**second.old, **OWNERS["team-a"]})
        assert not any(result.get("losses") for result in played.results)
        assert [record["outcome"] for record in played.last["records"]] == ["unchanged"]
        assert not succeeded(register(second, "team-b"))["changed"]
        assert "belongs to the owner team-b" in failure(register(second, "team-b", registration_owner="team-a"))
        assert (backups.key_pools(second), backups.ledger(second)) == (pools, ledger)
        # Substrate itself finds that the worker of the awake one is gone.
        assert second.actors() == {"asleep": "SUSPENDED", "busy": "CRASHED"}
        assert not succeeded(second.converge())["changed"]

    # Someone installs first, so that there are other keys, and a database that is migrated and in use.
    succeeded(site.converge(**consent_to(site.converge(check_mode=True))))
    consent = consent_to(site.call("restore", {**site.old, **saved}))
    assert len(consent["agentinfra_accept_loss"]) == len(pools)
    restored = succeeded(site.call("restore", {**site.old, **saved, **consent}))
    assert any("These workers trust only the keys that are replaced" in line for line in restored["warnings"])
    assert site.sql(RECORDS) == records
    assert "losses" not in succeeded(site.converge())
    assert {name: pool[1] for name, pool in backups.key_pools(site).items()} == {n: p[1] for n, p in pools.items()}
    assert not succeeded(register(site, "team-a"))["changed"]

    site.sql("DROP SCHEMA up CASCADE; DELETE FROM records WHERE kind IN ('template', 'tag')")
    backups.registration(site)("delete", "configmap", "ledger")
