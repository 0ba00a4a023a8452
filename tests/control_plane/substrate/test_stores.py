"""The database, the snapshot store, the login providers and the nodes change only as the user says."""

import json

import pytest
import yaml
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate import upgrade
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.move import census, mover
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.names import STAGES

from tests.harness.cluster import ControlPlane
from tests.harness.kube import manifest, workload
from tests.harness.operations import consent_to, failure, outcomes, succeeded
from tests.harness.substrate.install import LABEL, SITE, without_pods
from tests.harness.substrate.kills import killed_until_done

URL = "postgresql://ate:canary-password@canary-host/ate"
KEY = "ATE_API_POSTGRES_CONNECTION_STRING"
OTHER_STORE = {**SITE["substrate_snapshots"], "endpoint": "http://minio:9000"}
PROVIDER = {"name": "staff", "issuer": "https://login.example.org", "audiences": ["ate"]}


def subjects(refused):
    assert "canary-" not in str(refused)
    assert "agentinfra_accept_loss" in failure(refused)
    return sorted(loss["name"].split("-")[1] for loss in refused["losses"])


def postgres(install, tag, digit="0"):
    return {**install.old["substrate_images"], "postgres": f"localhost/postgres{tag}@sha256:{digit * 64}"}


@pytest.mark.parametrize("check_mode", [False, True])
@pytest.mark.parametrize("verb", ["converge", "upgrade"])
def test_another_database_schema_or_store_is_a_loss(installed, no_writes, verb, check_mode):
    def run(**changes):
        return getattr(installed, verb)(check_mode, **changes)

    with no_writes():
        assert subjects(run(substrate_database={"url": URL})) == ["database"]
        assert subjects(run(substrate_database={**SITE["substrate_database"], "schema": "other"})) == ["schema"]
        assert subjects(run(substrate_snapshots={})) == ["snapshots"]
        assert "from s3 to s3 at http://minio:9000" in failure(run(substrate_snapshots=OTHER_STORE))


def test_atelets_own_store_counts_too(installed, no_writes):
    container = {"name": "atelet", "env": [{"name": "AWS_ENDPOINT_URL", "value": "http://minio:9000"}]}
    patch = {"spec": {"template": {"spec": {"containers": [container]}}}}
    patches = [{"target": {"kind": "DaemonSet", "name": "atelet"}, "patch": patch}]
    with no_writes():
        assert subjects(installed.converge(substrate_patches=patches)) == ["snapshots"]
        assert subjects(installed.upgrade(substrate_patches=patches)) == ["snapshots"]


def test_a_consent_covers_one_change_also_if_the_run_is_killed(installed):
    there = consent_to(installed.converge(substrate_snapshots=OTHER_STORE))
    _, kills = killed_until_done(lambda: succeeded(installed.converge(substrate_snapshots=OTHER_STORE, **there)))
    assert any("deployments/ate-api-server" in write for write in kills)
    assert len(succeeded(installed.converge(**consent_to(installed.converge())))["losses"]) == 1
    assert subjects(installed.converge(substrate_snapshots=OTHER_STORE, **there)) == ["snapshots"]


def test_another_major_version_of_postgres_is_refused(installed, no_writes):
    assert "cannot be compared" in str(installed.converge(substrate_images=postgres(installed, ":17", "1"))["warnings"])
    newer = postgres(installed, ":18-alpine", "2")
    with no_writes():
        for verb in (installed.converge, installed.upgrade):
            assert "postgres: PostgreSQL 18 cannot open the data of PostgreSQL 17" in failure(
                verb(substrate_images=newer)
            )
        succeeded(installed.converge(True, substrate_images=newer, substrate_allow_incompatible=["postgres"]))
        succeeded(installed.converge(True, substrate_images=postgres(installed, ":17.5", "2")))
    succeeded(installed.converge())


def test_a_provider_that_was_added_by_hand_is_not_dropped(installed, no_writes):
    config = yaml.safe_load(installed.kube.get("configmap", "ate-api-authentication")["data"]["authentication.yaml"])
    config["jwtProviders"].append(PROVIDER)
    installed.kube.patch("configmap", "ate-api-authentication", {"data": {"authentication.yaml": json.dumps(config)}})
    with no_writes():
        assert subjects(installed.upgrade()) == ["providers"]
        installed.add_node("straggler", {LABEL: "v0"})
        assert subjects(installed.call("upgrade", installed.old)) == ["providers"]
        installed.kube("delete", "node", "straggler")
        refused = installed.converge()
    assert "staff (https://login.example.org)" in failure(refused)
    assert "losses" not in succeeded(installed.converge(substrate_jwt_providers=[PROVIDER]))
    another = {**PROVIDER, "issuer": "https://other.example.org"}
    assert "losses" not in succeeded(installed.converge(substrate_jwt_providers=[another]))
    installed.kube.patch("configmap", "ate-api-authentication", {"data": {"authentication.yaml": json.dumps(config)}})
    (loss,) = succeeded(installed.converge(substrate_jwt_providers=[]))["losses"]
    assert loss["consent"] == "substrate_jwt_providers: []"


def test_a_config_is_kept_while_nobody_can_say_that_it_is_unused(installed, no_writes):
    for expected in (True, False):
        result = installed.converge(substrate_sandbox_configs=[])
        assert (outcomes(result)["SandboxConfig/gvisor-single"], result["changed"]) == ("kept", expected)
        assert [kept["what"] for kept in result["kept"]] == ["SandboxConfig gvisor-single"]
    succeeded(installed.converge())


def test_a_node_that_is_no_longer_selected_is_released_and_a_tainted_one_is_not(installed):
    installed.add_node("spare", {LABEL: "v1"})
    installed.kube("label", "node", "node1", "role=agents")
    installed.add_node("serviced", {LABEL: "v1", "role": "agents"}, taints=[{"key": "repair", "effect": "NoSchedule"}])
    narrow = {"substrate_node_selector": {"role": "agents"}}
    assert "already at version v1" in succeeded(installed.call("upgrade", installed.old))["msg"]
    assert outcomes(installed.converge(True, **narrow))["Node/spare"] == "updated"
    killed_until_done(lambda: succeeded(installed.converge(**narrow)))
    assert installed.node_versions() == {"node1": "v1", "spare": None, "serviced": "v1"}
    assert not installed.kube.names("nodes", "--selector=agentinfra.kube/fenced")
    installed.kube("delete", "node", "spare", "serviced")
    succeeded(installed.converge(substrate_node_selector={}))


def test_a_takeover_and_a_reinstall_are_held_to_what_was_there(sources):
    with ControlPlane() as cluster:
        install = without_pods(cluster, sources)
        install.kube.make_namespace()
        install.add_node("theirs", {LABEL: "v1"})
        own = {"name": "kubernetes", "issuer": "https://kubernetes.default.svc"}
        variables = [{"name": "ATE_STORAGE_BACKEND", "value": "gcs"}]
        server = workload("Deployment", "ate-api-server", {"name": "ate-api-server", "env": variables})
        for body in (
            server,
            manifest("ConfigMap", "ate-api-server-envvars", data={KEY: URL, "ATE_API_POSTGRES_SCHEMA": "ate"}),
            manifest(
                "ConfigMap",
                "ate-api-authentication",
                data={"authentication.yaml": json.dumps({"jwtProviders": [own, PROVIDER]})},
            ),
        ):
            install.kube("apply", "--server-side", "--field-manager=ate-setup", "-f-", input=json.dumps(body))
        assert "does not run on node node1" in failure(install.converge())
        install.old["substrate_node_selector"] = {}
        assert subjects(install.converge()) == ["database", "providers", "snapshots"]
        install.old |= {"substrate_database": {"url": URL.replace("password", "other")}, "substrate_snapshots": {}}
        assert subjects(install.converge()) == ["providers", "schema"]
        assert cluster.audit.writes() == []

        install.old["substrate_database"]["schema"] = "ate"
        taken = succeeded(install.call("converge", {**install.old, **consent_to(install.converge())}, diff=True))
        assert KEY in str(taken["diff"]) and "canary-" not in str(taken)

        def is_still_held():
            assert subjects(install.converge(True, substrate_database={"url": f"{URL}2"})) == ["database"]

        killed_until_done(lambda: succeeded(install.teardown()), every=4, between=is_still_held)
        assert not install.kube.get("secret", "ate-api-server-secret-envvars")
        assert subjects(install.converge(substrate_database={"url": f"{URL}2", "schema": "ate"})) == ["database"]
        assert subjects(install.converge(substrate_snapshots=OTHER_STORE)) == ["snapshots"]
        assert "losses" not in succeeded(install.converge())


def test_a_rollback_is_held_to_the_store_the_providers_and_the_nodes_that_came_later(installed, monkeypatch):
    def without_waits(move):
        for stage in STAGES:
            move._apply(stage)
        return census.compare({}, {})

    # No pod runs here, so only the objects and the record move.
    monkeypatch.setattr(upgrade, "_refuse_unhealthy", lambda *_: None)
    monkeypatch.setattr(mover, "rehearse", lambda *_: None)
    monkeypatch.setattr(mover.Mover, "go", without_waits)
    later = {"substrate_snapshots": OTHER_STORE, "substrate_jwt_providers": [PROVIDER]}
    later["substrate_node_selector"] = {"role": "agents"}
    installed.kube("label", "node", "node1", "role=agents", "--overwrite")
    succeeded(installed.upgrade(**later, **consent_to(installed.upgrade(**later))))
    refused = installed.rollback()
    assert subjects(refused) == ["providers", "snapshots"]
    assert "retire the old version" in failure(refused)
    succeeded(installed.rollback(**consent_to(refused)))
    assert "the install was made with it (role=agents)" in failure(installed.converge())
    succeeded(installed.teardown())
    succeeded(installed.converge())


def test_an_install_that_was_never_ready_is_replaced_as_its_refusals_say(installed):
    for refused in (installed.call("converge", installed.new), installed.upgrade()):
        assert "run teardown.yml with agentinfra_teardown=substrate" in failure(refused)
    succeeded(installed.teardown())
    assert succeeded(installed.call("converge", installed.new))["version"] == "v2"
