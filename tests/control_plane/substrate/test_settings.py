"""The workers' pull secrets, and the variables that must not be forgotten."""

import json
from types import SimpleNamespace

import pytest
import yaml
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate import upgrade
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.asset_check import AssetCheck
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.stored.release import Release, pack, unpack

from tests.harness.cluster.processes import wait_for
from tests.harness.kube import Kube, manifest
from tests.harness.operations import failure, outcomes, succeeded
from tests.harness.substrate.install import POOL

PROVIDER = {"name": "sso", "issuer": "https://sso.example.org", "audiences": ["substrate"]}
SETTINGS = {
    "substrate_node_selector": {"pool": "actors"},
    "substrate_exclude": ["atenet-router-monitoring.yaml"],
    "substrate_patches": [
        {"target": {"kind": "Service", "name": "api"}, "patch": {"metadata": {"labels": {"a": "b"}}}}
    ],
    "substrate_image_pull_secrets": ["ours"],
    "substrate_telemetry_endpoint": "http://otel:4317",
    "substrate_jwt_providers": [PROVIDER],
}


def pull_secrets(kube):
    return [entry["name"] for entry in kube.get("serviceaccount", "default").get("imagePullSecrets", [])]


def recorded(install):
    inventory = yaml.safe_load(install.kube.get("configmap", "agentinfra.substrate")["data"]["inventory.json"])
    return Release.from_data(unpack(inventory["notes"]["releases"])["releases"][0])


def add_worker(install, name, phase):
    spec = {"nodeName": "node1", "terminationGracePeriodSeconds": 0, "containers": [{"name": "ateom", "image": "x"}]}
    install.workers.create(manifest("Pod", name, labels={"ate.dev/worker-pool": "general"}, spec=spec))
    install.workers.patch("pod", name, {"status": {"phase": phase}}, "--subresource=status")


@pytest.fixture
def install(installed):
    wait_for("the default account", lambda: installed.workers.get("serviceaccount", "default"))
    yield installed
    installed.workers("delete", "pods", "--all", "--force")
    succeeded(installed.converge(substrate_image_pull_secrets=[]))


def test_a_store_that_cannot_work_is_refused_before_any_write(install, no_writes):
    with no_writes():
        for verb in (install.converge, install.upgrade):
            assert "region: is required for s3. Set region" in failure(verb(substrate_snapshots={"backend": "s3"}))


def test_only_an_earlier_releases_install_can_keep_its_merge_and_the_mark_alone_is_not_written(install, no_writes):
    def converge(*addresses):
        target = {"kind": "DaemonSet", "name": "atelet"}
        pods = ({"hostAliases": [{"ip": address, "hostnames": ["a"]}]} for address in addresses)
        patches = [{"target": target, "patch": {"spec": {"template": {"spec": pod}}}} for pod in pods]
        result = succeeded(install.converge(substrate_patches=patches))
        return "keeps its hostAliases" in str(result.get("warnings"))

    def outdate_mark():
        """As a release leaves it that renders by the earlier rule."""
        inventory = json.loads(install.kube.get("configmap", "agentinfra.substrate")["data"]["inventory.json"])
        stored = unpack(inventory["notes"]["releases"])
        stored["releases"][0]["merged_by_keys"] = "of other items"
        inventory["notes"]["releases"] = pack(stored)
        install.kube.patch("configmap", "agentinfra.substrate", {"data": {"inventory.json": json.dumps(inventory)}})

    first, second = "192.0.2.1", "192.0.2.2"
    converge(first)
    assert not converge(second, first)
    assert len(recorded(install).atelet["spec"]["template"]["spec"]["hostAliases"]) == 2
    converge(first)
    outdate_mark()
    with no_writes():
        assert not converge(first)
        assert converge(second, first)
    converge()
    assert not recorded(install).merged_by_keys
    converge(first)
    assert recorded(install).merged_by_keys
    converge()


def test_a_new_namespaces_account_has_the_secrets_before_its_pool_and_loses_them_with_it(install, no_writes):
    variables = {"substrate_image_pull_secrets": "ours"}
    pools = {"substrate_worker_pools": [POOL, {**POOL, "namespace": "later"}]}
    with no_writes():
        shown = succeeded(install.converge(check_mode=True, **variables, **pools))["objects"]
    accounts = {each["namespace"]: each["outcome"] for each in shown if each["name"] == "default"}
    assert accounts == {"workers": "updated", "later": "created"}

    mark, later = install.cluster.audit.mark(), Kube(install.cluster, "later")
    succeeded(install.converge(**variables, **pools))
    written = [event["objectRef"] for event in install.cluster.audit.writes(since=mark)]
    there = [
        each["resource"] for each in written if each.get("namespace") == "later" and each["resource"] != "namespaces"
    ]
    assert (there[0], there[-1], pull_secrets(later)) == ("serviceaccounts", "workerpools", ["ours"])
    with no_writes():
        assert not succeeded(install.converge(**variables, **pools))["changed"]
    release = recorded(install)
    check = AssetCheck(SimpleNamespace(get=lambda _ref: None), release, Task({}))
    assert check._pod({"metadata": {"name": "node1"}}, [], "run", 0)["spec"]["imagePullSecrets"] == [{"name": "ours"}]

    uid = later.get("serviceaccount", "default")["metadata"]["uid"]
    succeeded(install.converge(**variables))
    account = later.get("serviceaccount", "default")["metadata"]
    assert (pull_secrets(later), account["uid"], account.keys() & {"labels", "annotations"}) == ([], uid, set())
    assert pull_secrets(install.workers) == ["ours"]


def test_a_missing_or_useless_secret_only_warns(install):
    install.kube("create", "secret", "docker-registry", "ours", "--docker-username=a", "--docker-password=b")
    install.workers("create", "secret", "generic", "ours")
    warnings = str(succeeded(install.converge(check_mode=True, substrate_image_pull_secrets="ours"))["warnings"])
    assert "substrate_image_pull_secrets, does not exist in podcertificate-controller-system." in warnings
    assert "Secret workers/ours is not of the type" in warnings
    assert "Secret ate-system/ours" not in warnings


def test_only_a_worker_that_never_started_is_made_again_to_get_the_secrets(install, no_writes):
    add_worker(install, "stuck", "Pending")
    add_worker(install, "serving", "Running")
    assert outcomes(install.converge(substrate_image_pull_secrets="ours"))["Pod/stuck"] == "deleted"
    add_worker(install, "starting", "Pending")
    with no_writes():
        succeeded(install.converge(substrate_image_pull_secrets="ours"))
    assert install.workers.names("pods") == {"serving", "starting"}


def test_another_collector_is_a_change_to_every_pool(install, no_writes):
    add_worker(install, "serving", "Running")
    ready = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
    install.kube.patch("node", "node1", ready, "--subresource=status")
    with no_writes():
        message = failure(install.converge(substrate_telemetry_endpoint="http://otel:4317"))
    assert "settings, which can roll every pool, was refused" in message


def test_each_setting_must_stay_given_until_it_is_emptied(install, no_writes, ansible):
    install.kube("label", "node", "node1", "pool=actors")
    ansible.run("site.yml", {**install.old, **SETTINGS})
    release = recorded(install)
    assert release.issuer == "https://kubernetes.default.svc"
    # As an earlier release recorded it.
    assert "substrate_node_selector" not in release.given
    with no_writes():
        assert not succeeded(install.converge(**SETTINGS))["changed"]
        for message in map(failure, (install.converge(), install.converge(check_mode=True), install.upgrade())):
            assert [name for name in SETTINGS if f"{name} is unset" not in message] == []
            assert "(pool=actors)" in message
    emptied = {name: type(value)() for name, value in SETTINGS.items()}
    result = install.converge(**{**emptied, "substrate_telemetry_endpoint": "default", "substrate_patches": "[]"})
    assert "set substrate_telemetry_endpoint" in str(succeeded(result)["notes"])
    with no_writes():
        succeeded(install.converge())


def test_others_entries_outlast_a_change_an_upgrade_and_a_teardown(installed, no_writes, monkeypatch):
    """It leaves the install torn down, and so comes last."""
    workers = installed.workers
    workers.patch("serviceaccount", "default", {"imagePullSecrets": [{"name": "theirs"}, {"name": "both"}]})
    uid = workers.get("serviceaccount", "default")["metadata"]["uid"]
    succeeded(installed.converge(substrate_image_pull_secrets="first,both"))
    workers.patch(
        "serviceaccount", "default", [{"op": "add", "path": "/imagePullSecrets/-", "value": {"name": "late"}}]
    )
    with no_writes():
        succeeded(installed.converge(substrate_image_pull_secrets="first,both"))
    succeeded(installed.converge(substrate_image_pull_secrets="old"))
    assert pull_secrets(workers) == ["theirs", "both", "late", "old"]

    # No pod runs here, so the upgrade stops where it first needs the API.
    monkeypatch.setattr(upgrade, "_refuse_unhealthy", lambda *_: None)
    assert "has stopped" in failure(installed.upgrade(substrate_image_pull_secrets="new", agentinfra_timeout=1))
    assert pull_secrets(workers) == ["theirs", "both", "late", "old", "new"]

    with no_writes():
        assert outcomes(installed.teardown(check_mode=True))["ServiceAccount/default"] == "updated"
    succeeded(installed.teardown())
    assert pull_secrets(workers) == ["theirs", "both", "late"]
    assert workers.get("serviceaccount", "default")["metadata"]["uid"] == uid
