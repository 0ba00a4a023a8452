"""Faults behind objects that look fine. Each test mends what it broke."""

import itertools
import shutil
import threading
from datetime import UTC, datetime, timedelta

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.live import keys

from tests.harness.cluster.processes import wait_for
from tests.harness.doubles.substrate import ARCHIVE, RUNSC, SINGLE_FILE_CONFIG
from tests.harness.operations import failure, outcomes, succeeded
from tests.harness.proxy import DROP_AFTER
from tests.harness.substrate.install import LABEL, POOL

ASSET_PODS = ("pods", "--selector=agentinfra.kube/asset-check")


def test_the_database_is_down_behind_ready_pods(site):
    site.sql("ALTER DATABASE atepg ALLOW_CONNECTIONS false", "postgres")
    site.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'atepg'", "postgres")
    message = failure(site.converge())
    site.sql("ALTER DATABASE atepg ALLOW_CONNECTIONS true", "postgres")
    assert "api (Deployment ate-system/ate-api-server) is failed" in message
    assert "is Ready, but a call that reads the database fails" in message
    assert "Last log lines of pod postgres-0" in message
    site.await_state("api", "ready")


def test_a_refused_token_names_the_issuer(site):
    site.api.issuer(url="https://kubernetes.default.svc.cluster.local")
    state, reason = site.verdict("api")
    site.api.issuer(url="https://kubernetes.default.svc")
    assert state == "failed"
    assert "refuses our token" in reason
    assert "The token has the issuer https://kubernetes.default.svc " in reason


@pytest.mark.parametrize(("component", "port"), [("router", 4040), ("egress", 15000), ("egress", 4040)])
def test_a_gateway_is_unhealthy_while_its_pod_is_ready(site, component, port):
    site.fault(f"atenet-{component}", port, "no route to the API")
    message = site.call("status_info", {}, components=[component])["msg"]
    site.fault(f"atenet-{component}", port, "")
    assert f"is failed: pod {site.pod(f'atenet-{component}')} is unhealthy" in message
    assert "no route to the API" in message
    assert "health check failed" in message  # From its log.


def test_one_node_is_not_ready(site):
    with site.cluster.node_down("node2"):
        state, reason = site.verdict("atelet")
    assert (state, reason) == ("failed", "node node2 is NotReady: Kubelet stopped posting node status.")
    succeeded(
        site.call("status_info", {"agentinfra_timeout": 90}, wait=True, components=["database", "atelet", "pools"])
    )
    wait_for("the install to recover", lambda: site.call("status_info", {})["ready"])


def test_corrupt_assets_are_found_on_request_and_stay_failed_until_mended(site, no_writes):
    cache = site.state_folder("node2") / "static-files"
    single, unpacked = cache / f"runsc-{RUNSC}", cache / f"gvisor-{ARCHIVE}"
    for path in (single, unpacked / "runsc"):
        path.write_text("damaged")
    with no_writes():
        state, reason = site.verdict("sandbox", "gvisor-default")
    assert state == "ready"
    assert f"were intact on 2 nodes at {datetime.now(UTC):%Y-}" in reason

    message = failure(site.converge(substrate_verify_assets=True))
    assert f"the asset runsc (runsc-{RUNSC}) on node node2 is corrupt" in message
    assert f"the asset gvisor (gvisor-{ARCHIVE}) on node node2 has changed since it was first seen, in runsc" in message
    assert "node1" not in message

    site.kube("delete", "configmap", "agentinfra.substrate.assets")
    state, reason = site.verdict("sandbox", "gvisor-default")
    assert state == "failed"
    assert "on node node1 differs from node node2's, in runsc" in reason

    single.unlink()
    shutil.rmtree(unpacked)
    succeeded(site.converge())
    wait_for("the pods to go", lambda: not site.kube.names(*ASSET_PODS))


def test_an_asset_check_removes_the_pods_of_earlier_ones_and_one_that_lives_takes_its_result(site, proxy):
    def check(**options):
        return site.call("status_info", {"substrate_verify_assets": True}, components=["sandbox"], **options)

    creates, later, mutex = itertools.count(), [], threading.Lock()

    def overtake(request):
        if "/log" in request.path:
            with mutex:
                if not later:
                    later.append(check()["ready"])
                    wait_for("the pods to go", lambda: not site.kube.names(*ASSET_PODS), timeout=15)
                    later.append("gone")
        return DROP_AFTER if request.method == "POST" and "/pods" in request.path and not next(creates) else None

    proxy.fault = overtake
    assert succeeded(check(kubeconfig=str(proxy.kubeconfig)))["ready"]
    assert later == [True, "gone"]


def test_an_asset_that_never_finishes_downloading_and_one_that_is_missing(site):
    folder = site.state_folder("node1")
    (folder / "stall").touch()
    (folder / "static-files" / f"runsc-{RUNSC}").unlink()
    assets = {name: {"runsc": {"url": "gs://double/none", "sha256": "e" * 64}} for name in ("amd64", "arm64")}
    configs = [SINGLE_FILE_CONFIG, {"name": "lost", "spec": {**SINGLE_FILE_CONFIG["spec"], "assets": assets}}]
    message = failure(site.converge(substrate_sandbox_configs=configs, agentinfra_timeout=2))
    assert f"the asset runsc (runsc-{'e' * 64}) is missing on node node2" in message
    (folder / "stall").unlink()
    assert "sandbox (SandboxConfig gvisor-single) is pending" in message
    assert f"the asset runsc (runsc-{RUNSC}) has not finished downloading on node node1" in message
    succeeded(site.converge())


def test_a_draining_worker(site):
    worker = next(found for found in site.api.records(kind="worker") if found["node_name"] == "node2")
    site.api.rpc(name="DrainWorker", worker={"name": worker["metadata"]["name"]})
    state, reason = site.verdict("pools")
    site.workers("delete", "pod", worker["worker_pod"])
    assert state == "draining"
    assert f"worker {worker['metadata']['name']} (pod {worker['worker_pod']} on node node2)" in reason
    site.await_state("pools", "ready")


def test_a_node_on_another_version(site):
    site.kube("label", "node", "node2", f"{LABEL}=v0", "--overwrite")
    assert site.verdict("atelet") == ("skewed", "node node2 is labelled v0, and not v1")
    state, reason = site.verdict("pools")
    assert state == "skewed"
    assert "is on node node2, which has v0" in reason
    assert "node node2 is labelled v0" in failure(site.converge())
    # As when a node pool's template still has an old label.
    succeeded(site.call("upgrade", site.old))
    assert site.node_versions() == {"node1": "v1", "node2": "v1"}
    assert site.verdict("release")[0] == "ready"


def test_a_pool_on_another_version_or_image(site, no_writes):
    newer = site.new["substrate_images"]["ateom-gvisor"]
    with no_writes():
        message = failure(site.converge(substrate_images={**site.old["substrate_images"], "ateom-gvisor": newer}))
    assert "was installed with other images" in message
    assert "give the new build its own substrate_version" in message

    spec = {"workerImage": newer, "template": {"nodeSelector": {LABEL: "v2"}}}
    site.workers.patch("workerpool", "general", {"spec": spec})
    state, reason = site.verdict("pools")
    assert state == "skewed"
    assert "asks for v2, and not v1" in reason
    assert f"its worker image is {newer}" in reason
    assert outcomes(site.converge())["WorkerPool/general"] == "updated"


def test_a_root_near_its_end_warns_and_an_expired_one_fails(site):
    name, now = keys.ACTOR_CA_POOL.name, datetime.now(UTC)
    original = site.kube.get("secret", name)["data"]

    def status_with(days_left):
        aged = keys.ca_pool(keys.ACTOR_CA_POOL, now - timedelta(days=365 - days_left))
        site.kube.patch("secret", name, {"data": aged["data"]})
        return site.call("status_info", {}, components=["keys"])

    soon, expired = status_with(10), status_with(-1)
    planned = succeeded(site.converge(check_mode=True))
    site.kube.patch("secret", name, {"data": original})
    assert soon["ready"]
    assert f"its root expires on {now + timedelta(days=10):%Y-%m-%d}" in soon["warnings"][0]
    assert f"its root expired on {now - timedelta(days=1):%Y-%m-%d}" in expired["msg"]
    (pool,) = (each for each in planned["objects"] if each["name"] == name)
    assert "changed by hand" in pool["reason"]  # It is marked, and no new root takes its place.
    assert not planned.get("losses")


def test_a_pool_that_hosts_an_actor_can_only_grow(site, no_writes):
    site.add_actors(busy=("RUNNING", "node1"))
    edited = {**POOL, "template": {"labels": {"edited": "yes"}}}
    otel = {"target": {"kind": "ConfigMap", "name": "ate-otel-config"}, "patch": {"data": {"OTHER": "1"}}}
    refused = [{"substrate_worker_pools": pools} for pools in ([{**POOL, "replicas": 1}], [edited], [])]
    with no_writes():
        for changes in (*refused, {"substrate_patches": [otel]}):
            assert "would crash billing/busy (RUNNING in pod workers/general-" in failure(site.converge(**changes))
        assert "billing/busy" in failure(site.teardown())
        assert succeeded(site.converge(check_mode=True, substrate_worker_pools=[{**POOL, "replicas": 3}]))["changed"]
    site.kube("delete", "configmap", "agentinfra.substrate")  # As in a takeover, which has no record either.
    assert "would crash billing/busy" in failure(site.converge(substrate_worker_pools=[edited]))
    assert site.api.records(kind="journal") == []

    site.suspend("busy")
    succeeded(site.converge(substrate_worker_pools=[{**POOL, "replicas": 1}]))
    assert len(site.worker_pods()) == 1
    succeeded(site.converge())
    assert site.actors() == {"busy": "SUSPENDED"}
