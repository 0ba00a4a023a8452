"""Upgrades and rollbacks on two real nodes. The doubles crash any actor whose worker or atelet goes too soon."""

import contextlib
import itertools
import json

from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.stored.release import pack, unpack

from tests.harness.cluster.processes import wait_for
from tests.harness.doubles.ateapi import make_repository
from tests.harness.doubles.ax import AX_PROTO, AX_PROTO_PATH, local_ax
from tests.harness.operations import approval_of, failure, outcomes, succeeded
from tests.harness.substrate.application import application
from tests.harness.substrate.install import LABEL, POOL
from tests.harness.substrate.kills import killed_until_done

OLD, NEW = ({"node1": version, "node2": version} for version in ("v1", "v2"))
SCHEMA = "SELECT max(version_id) FROM schema_migrations"
UPGRADE_AND_SHOW = """
- import_playbook: agentinfra.kube.substrate_upgrade
- hosts: localhost
  gather_facts: false
  tasks:
    - debug:
        msg: "Registered: {{ moved.node_label }}, {{ moved.records.counts.actors.retained }} actors, {{ moved.msg }}"
      vars: {moved: "{{ substrate_move }}"}
"""


def assert_back_at_the_old_version(site, killed=False):
    assert site.node_versions() == OLD
    assert site.workers.names("workerpools") == {"general"}
    assert site.kube.names("daemonsets") == {"atelet-v1"}
    assert not site.workers.get("deployment", "general")["spec"].get("paused")
    assert not succeeded(site.converge())["changed"]
    assert_objects_in_order(site, killed)


def assert_objects_in_order(site, killed=False):
    report = site.call("status_info", {}, components=["objects"])
    assert report["msg"] == "Substrate is ready."
    if not killed:  # A run that is killed after its last write leaves no name.
        assert report["last_change"]["unsigned_time"] is None


def assert_node2_still_serves(site, pod):
    assert site.node_versions()["node2"] == "v1"
    assert site.worker_pods()["node2"] == pod
    assert site.actors()["elsewhere"] == "RUNNING"
    site.add_actors(newcomer=("RUNNING", "node2"))


@contextlib.contextmanager
def recorded_migration(site, name, text):
    """As if the new version had run this, which would otherwise take a third set of images."""
    original = site.kube.get("configmap", "agentinfra.substrate")["data"]
    inventory = json.loads(original["inventory.json"])
    stored = unpack(inventory["notes"]["releases"])
    stored["migrations"][name] = text
    inventory["notes"]["releases"] = pack(stored)
    site.kube.patch("configmap", "agentinfra.substrate", {"data": {"inventory.json": json.dumps(inventory)}})
    yield
    site.kube.patch("configmap", "agentinfra.substrate", {"data": original})


def test_check_mode_prints_the_whole_plan(site, ansible, no_writes):
    site.add_actors(busy=("RUNNING", "node2"))
    with no_writes():
        played = ansible.run("substrate_upgrade.yml", site.new, "--check")
    (steps,) = ([(step["action"], step["subject"]) for step in r["plan"]] for r in played.results if "plan" in r)
    order = [("apply", "definitions"), ("apply", "controller"), ("apply", "pools"), ("relabel", "node1")]
    order += [("drain", "node2"), ("await_actors", "node2"), ("relabel", "node2"), ("apply", "api"), ("finish", "")]
    assert [step for step in steps if step in order] == order
    assert "wait for the application to suspend billing/busy" in played.text
    assert "Take a backup with backup.yml" in played.text
    assert site.api.records(kind="journal") == []


def test_a_permanent_error_is_met_before_the_move_is_saved_and_a_rollback_ends_a_saved_one(site, no_writes):
    api = site.api
    try:
        for rpc, code in (("DrainWorker", "UNIMPLEMENTED"), ("ListTags", "PERMISSION_DENIED")):
            api.fault(rpc=rpc, code=code, times=None)
            with no_writes():
                assert f"failed {rpc} with {code}" in failure(site.upgrade(check_mode=rpc == "ListTags"))
        # It is saved, as an earlier release saved it, if the error comes only after both plans.
        api.clear_faults()
        api.fault(rpc="ListTags", code="UNIMPLEMENTED", skip=2, times=None)
        api.reset_calls()
        assert "substrate_rollback.yml goes back" in failure(site.upgrade())
        assert [call["code"] for call in api.calls() if call["rpc"] == "ListTags"] == ["OK", "OK", "UNIMPLEMENTED"]
        assert "could not be listed" in str(succeeded(site.rollback())["warnings"])
    finally:
        api.clear_faults()
    assert_back_at_the_old_version(site)


def test_a_stuck_actor_stops_the_upgrade_and_keeps_its_pod(site, ansible, no_writes):
    site.add_actors(stuck=("SUSPENDING", "node1"), elsewhere=("RUNNING", "node2"))
    pods = site.worker_pods()
    variables, stats = {**site.new, "substrate_drain_timeout": 2}, {"ANSIBLE_SHOW_CUSTOM_STATS": "1"}
    played = ansible.run("substrate_upgrade.yml", variables, check=False, env=stats)
    assert "still in the way on node node1" in played.failure
    assert "- billing/stuck (SUSPENDING in pod workers/general-" in played.failure
    assert "name: stuck" in played.text.partition("CUSTOM STATS")[2].partition("substrate_blockers")[2]
    assert site.worker_pods() == pods  # The new controller would have rolled them.
    assert site.node_versions() == OLD
    assert_node2_still_serves(site, pods["node2"])
    state, reason = site.verdict("release")
    assert state == "draining"
    assert "the upgrade from v1 to v2 is at node node1" in reason
    with no_writes():
        for variables in (site.old, site.new):
            assert "in the middle of the upgrade" in failure(site.call("converge", variables))

    site.suspend("stuck")
    verified = succeeded(site.rollback(agentinfra_skip_checks=["substrate_router"]))["components"]
    assert {found["name"] for found in verified} & {"router", "egress"} == {"egress"}
    assert_back_at_the_old_version(site)
    assert site.worker_pods()["node2"] == pods["node2"]
    assert site.actors() == {"stuck": "SUSPENDED", "elsewhere": "RUNNING", "newcomer": "RUNNING"}


def test_a_node_that_fails_midway_and_an_atelet_that_never_gets_ready(site):
    site.add_actors(elsewhere=("RUNNING", "node2"))
    pod = site.worker_pods()["node2"]
    marker = site.state_folder("node1") / "unready-new"
    marker.touch()
    site.kill("upgrade", site.new, at="drain node node1 again")
    with site.cluster.node_down("node1"):
        assert "node node1 is NotReady" in failure(site.upgrade(agentinfra_timeout=8))
        assert site.node_versions() == OLD
        assert site.worker_pods()["node2"] == pod
    wait_for("the API", lambda: site.verdict("api")[0] == "ready")

    site.kill("upgrade", site.new, at="has no atelet pod of version v2")
    wait_for(
        "the new atelet",
        lambda: site.kube.names("pods", f"--selector={LABEL}=v2", "--field-selector=status.phase=Running"),
    )
    message = failure(site.upgrade(agentinfra_timeout=5))
    assert "atelet on node node1: pod atelet-v2-" in message
    assert "Run substrate_upgrade.yml again" in message
    assert_node2_still_serves(site, pod)
    assert not site.workers.names(
        "pods", "--selector=ate.dev/worker-pool=general-v2", "--field-selector=spec.nodeName=node1"
    )

    marker.unlink()
    _, kills = killed_until_done(lambda: succeeded(site.rollback()))
    assert "PATCH /api/v1/nodes/node1" in kills
    assert_back_at_the_old_version(site, killed=True)
    assert site.actors() == {"elsewhere": "RUNNING", "newcomer": "RUNNING"}


def test_a_failed_migration_leaves_the_old_server_serving(site):
    site.sql("DELETE FROM schema_migrations WHERE version_id = 2; ALTER TABLE records DROP COLUMN IF EXISTS touched")
    site.sql("CREATE TABLE IF NOT EXISTS leases ()")
    old_server = site.pod("ate-api-server")
    message = failure(site.upgrade())
    assert "the migration to version 2 failed in pod ate-api-server-" in message
    assert "already exists" in message
    assert site.pod("ate-api-server") == old_server
    site.add_actors(newcomer=("RUNNING", ""))
    assert "the migration to version 2 failed" in site.await_state("migration", "failed")
    assert site.verdict("release")[0] == "skewed"

    site.sql("DROP TABLE leases")
    site.suspend("newcomer")
    site.kill("rollback", {}, at="label it v1")
    # It lost an actor meanwhile, and must say so although it finishes.
    site.forget_actors()
    message = failure(site.rollback())
    assert "back at version v1, but not every record was retained" in message
    assert "missing: actor billing/newcomer" in message
    assert_back_at_the_old_version(site)


def test_an_upgrade_and_its_rollback_lose_no_actor(site, ansible, tmp_path):
    site.add_actors(running=("RUNNING", "node1"), paused=("PAUSED", "node2"), asleep=("SUSPENDED", ""))
    site.add_actors(waking=("RESUMING", "node2"))
    with application(site) as (connection, suspended):
        play = tmp_path / "play.yml"
        play.write_text(UPGRADE_AND_SHOW)
        planned = site.upgrade(check_mode=True)
        assert "Node node2 is drained and moves to v2." in planned["plan_review"]["deeds"]
        variables = {**site.new, **connection, **approval_of(planned)}
        played = ansible.run(str(play), variables, env={"no_proxy": "127.0.0.1"})
        assert played.digests == [planned["plan_digest"]]
        assert {each["plan_digest"] for each in played.results if "node_label" in each} == {planned["plan_digest"]}
        assert f"Registered: {LABEL}=v2, 4 actors, Substrate is at version v2" in played.text
        assert suspended == ["running", "waking", "paused"]
        assert site.actors() == dict.fromkeys(("running", "paused", "asleep", "waking"), "SUSPENDED")
        assert site.node_versions() == NEW
        assert "Take a backup with backup.yml" in played.text.partition("fence node")[0]
        assert "Node 2 of 2: fence node node2" in played.text
        assert f"change the label in your node-pool templates to {LABEL}=v2" in played.text
        journal = [(entry["event"], entry["node"], entry["version"]) for entry in site.api.records(kind="journal")]
        order = [("drain", "node1", "v1"), ("label", "node1", "v2"), ("drain", "node2", "v1"), ("label", "node2", "v2")]
        assert [entry for entry, _ in itertools.groupby(journal)] == order
        assert journal.count(order[0]) == 2  # Its one worker is drained twice. node2 may have got that one's successor.
        assert not succeeded(site.call("converge", site.new))["changed"]
        assert not succeeded(site.upgrade())["changed"]
        assert_objects_in_order(site)

        site.api.set_state(actor="billing/running", state="RUNNING")
        commit, _ = make_repository(tmp_path / "ax", {AX_PROTO_PATH: AX_PROTO})
        with local_ax() as ax:
            ax.put(document={"kind": "Workspace", "metadata": {"atespace": "billing", "name": "code"}})
            source = {"registration_ax_source": str(tmp_path / "ax"), "registration_ax_commit": commit}
            variables = {**connection, **source, "registration_ax_endpoint": ax.endpoint}
            assert "not one that was approved" in failure(site.rollback(**approval_of(planned)))
            variables |= approval_of(site.rollback(check_mode=True))
            played = ansible.run("substrate_rollback.yml", variables, env={"no_proxy": "127.0.0.1"})
    for kind, count in {"actors": 4, "templates": 1, "workspaces": 1, "snapshots": 5, "volumes": 5}.items():
        assert f"{kind}: {count} of {count} retained, {count} observed" in played.text
    assert "complete" not in played.text
    assert set(site.actors().values()) == {"SUSPENDED"}
    assert site.sql(SCHEMA) == "2"
    assert "a rollback retained it" in site.verdict("migration")[1]
    assert_back_at_the_old_version(site)


def test_an_upgrade_that_is_killed_again_and_again_finishes_and_is_retired(site, no_writes):
    site.add_actors(asleep=("SUSPENDED", ""))
    autoscaled = {key: value for key, value in POOL.items() if key != "replicas"}
    database = {"size": "1Gi", "resources": {"requests": {"cpu": "20m"}}}  # So that it restarts under the API.
    new = {**site.new, "substrate_worker_pools": [autoscaled], "substrate_database": database}
    site.kill("upgrade", new, at="the stage atelet")
    assert "Run without it first" in failure(site.call("upgrade", {**new, "substrate_retire": True}))
    _, kills = killed_until_done(lambda: succeeded(site.call("upgrade", new)), every=2)
    assert {"node1", "node2"} <= {write.rpartition("/")[2] for write in kills}
    assert site.node_versions() == NEW
    assert site.workers.get("workerpool", "general-v2")["spec"]["replicas"] == 2
    assert site.workers.names("workerpools") == {"general", "general-v2"}

    with recorded_migration(site, "000002_leases.sql", "ALTER TABLE records DROP body;"), no_writes():
        assert "v1 cannot run on the database as it is now" in failure(site.rollback())
        assert succeeded(site.rollback(check_mode=True, substrate_allow_incompatible="000002_leases.sql"))["plan"]

    retired = outcomes(site.call("upgrade", {**new, "substrate_retire": True}))
    assert retired == {"WorkerPool/general": "deleted", "DaemonSet/atelet-v1": "deleted"}
    with no_writes():
        assert outcomes(site.call("converge", new))["WorkerPool/general-v2"] == "unchanged"
        assert "no upgrade to roll back" in succeeded(site.rollback())["msg"]
    assert site.actors() == {"asleep": "SUSPENDED"}
