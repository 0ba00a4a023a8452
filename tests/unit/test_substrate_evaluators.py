import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._readiness.simple_kinds import definition_verdict
from ansible_collections.agentinfra.kube.plugins.module_utils._readiness.verdict import Observed, Verdict
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.live import keys
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.evaluators.api_server import (
    ApiProbe,
    api_verdict,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.evaluators.assets import (
    Sighting,
    assets_verdict,
    first_sights,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.evaluators.atelet import (
    atelet_verdict,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.evaluators.common import (
    workload_verdict,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.evaluators.gateways import (
    Answer,
    egress_verdict,
    router_verdict,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.evaluators.migration import (
    MigrationEvidence,
    migration_verdict,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.evaluators.pool import (
    PoolView,
    pool_verdict,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.evaluators.pool_deployment import (
    ControllerView,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.readiness.evaluators.trust import (
    key_pool_verdict,
    signer_verdict,
)
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.substrate_records import Worker

from tests.harness.kube import workload

LABEL = "ate.dev/substrate-version"
ROLLED, ROLLING = Verdict("ready", "rolled out", {"wanted": 1}), Verdict("pending", "rolling")
COMMIT, HASH = "ab12" * 10, "c" * 64


def node(name, version="v1", ready="True", **labels):
    labels = {"kubernetes.io/arch": "amd64", **({LABEL: version} if version else {}), **labels}
    return {
        "metadata": {"name": name, "labels": labels},
        "status": {"conditions": [{"type": "Ready", "status": ready}]},
    }


def pod(on, ready="True", image="worker", **metadata):
    spec = {"nodeName": on, "containers": [{"name": "main", "image": image}]}
    status = {"conditions": [{"type": "Ready", "status": ready}]}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "p", "uid": "u", **metadata},
        "spec": spec,
        "status": status,
    }


def assert_says(verdict, expected):
    state, _, words = expected.partition(": ")
    assert verdict.state == state, verdict
    assert words in verdict.reason


def test_a_definition_whose_names_conflict_has_failed():
    clash = {"type": "NamesAccepted", "status": "False", "message": "workerpools is in use"}
    assert_says(definition_verdict(Observed({"status": {"conditions": [clash]}})), "failed: workerpools is in use")


def test_the_controller_must_be_rolled_out_on_the_wanted_image():
    wanted, other = workload("Deployment", "c"), workload("Deployment", "c", {"image": "other"})
    assert_says(workload_verdict(wanted, wanted, ROLLED), "ready")
    assert_says(workload_verdict(wanted, wanted, ROLLING), "pending")
    assert_says(workload_verdict(wanted, other, ROLLED), "skewed: has the image other")
    assert_says(workload_verdict(wanted, wanted, Verdict("ready", "", {"wanted": 0})), "failed: scaled to zero")


@pytest.mark.parametrize(
    ("probe", "expected"),
    [
        (ApiProbe("p", version=f"dev commit={COMMIT} built=now"), "ready: the pinned commit"),
        (ApiProbe("p", version=f"dev commit={COMMIT[:8]}-dirty"), "ready: with local changes"),
        (ApiProbe("p", version="dev commit=unknown"), "ready: reports no commit"),
        (ApiProbe("p", version=f"dev commit={'f' * 40}"), "skewed: pod p was built from commit ffff"),
        (ApiProbe("p", proto_differences=("field X 1",)), "skewed: another proto: field X 1"),
        (ApiProbe("p", "no", "UNAUTHENTICATED"), "failed: it should trust https://issuer"),
        (ApiProbe("p", "pool closed", "INTERNAL"), "failed: reads the database fails: pool closed"),
        (ApiProbe("p", "The API server answered 403 to POST"), "unknown: may not call it"),
        (None, "pending"),
    ],
)
def test_the_api_server(probe, expected):
    assert_says(api_verdict(ROLLED, probe, COMMIT, "https://issuer"), expected)
    assert api_verdict(ROLLING, probe, COMMIT, "") == ROLLING


@pytest.mark.parametrize(
    ("seen", "expected", "used"),
    [
        (MigrationEvidence(2), "ready: the schema is at version 2", "ledger"),
        (MigrationEvidence(1, {"p": ""}), "pending: newest is 2", "ledger"),
        (MigrationEvidence(3), "ready: a rollback retained it", "ledger"),
        (MigrationEvidence(4), "skewed: ahead", "ledger"),
        (
            MigrationEvidence(None, {"p": '{"msg":"PostgreSQL migrations ready","current_version":2}'}),
            "ready: pod p",
            "log",
        ),
        (MigrationEvidence(None, {"p": "PostgreSQL migrations ready current_version=1"}), "pending", "log"),
        (MigrationEvidence(None, {"p": "rotated"}), "ready: inferred", "ready pod"),
        (MigrationEvidence(1, {}, {"new": "PostgreSQL migrations failed: boom"}), "failed: in pod new", "log"),
        (MigrationEvidence(None, {}, {"new": "starting"}), "unknown: no evidence", None),
    ],
)
def test_the_migration_names_its_evidence(seen, expected, used):
    verdict = migration_verdict(seen, wanted=2, newest_run=3)
    assert_says(verdict, expected)
    assert verdict.evidence["used"] == used


@pytest.mark.parametrize(
    ("nodes", "pods", "expected"),
    [
        ([node("a"), node("b")], [pod("a"), pod("b")], "ready: each of the 2"),
        ([], [], "failed: no node is eligible"),
        ([node("a")], [], "pending: node a has no atelet pod"),
        ([node("a")], [pod("a", "False")], "pending: atelet on node a"),
        ([node("a"), node("b", "")], [pod("a")], "pending: node b has no label"),
        ([node("a"), node("b", "v0")], [pod("a")], "skewed: node b is labelled v0"),
        ([node("a", ready="Unknown")], [pod("a")], "failed: node a is NotReady"),
        ([node("a", ready="False")], [], "pending: node a is NotReady"),
        ([node("a", **{"agentinfra.kube/fenced": "true"})], [pod("a")], "draining: node a"),
    ],
)
def test_atelet(nodes, pods, expected):
    assert_says(atelet_verdict(ROLLED, Observed({}, pods=pods), nodes, "v1"), expected)


WORKER = Worker("w1", "workers", "pool", "p", "u", "a", "gvisor", {}, "ACTIVE", 0)
SPEC = {"replicas": 1, "workerImage": "worker", "template": {"nodeSelector": {LABEL: "v1"}}}
NAMED = {"metadata": {"name": "pool", "namespace": "workers"}}
LIVE = {**NAMED, "spec": SPEC, "status": {"readyReplicas": 1}}


def deployment(replicas):
    spec = {"containers": [{"image": "worker"}], "nodeSelector": {LABEL: "v1"}}
    return {"spec": {"replicas": replicas, "template": {"spec": spec}}}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "ready: 1 of 1"),
        ({"live": None}, "absent"),
        ({"live": {"spec": SPEC}}, "pending: 0 of 1"),
        ({"live": {"spec": {**SPEC, "replicas": 0}}, "deployment": deployment(0), "pods": []}, "ready: 0 of 0"),
        ({"live": {**LIVE, "spec": {**SPEC, "template": {}}}}, "skewed: any version"),
        ({"live": {**LIVE, "spec": {**SPEC, "workerImage": "newer"}}}, "skewed: newer, and not this version's"),
        ({"rollout": ROLLING, "pods": [pod("a", image="older")]}, "pending"),
        ({"pods": [pod("a", image="older")]}, "skewed: pod p runs older"),
        ({"node_versions": {"a": "v2"}}, "skewed: pod p is on node a, which has v2"),
        ({"workers": [replace(WORKER, state="DRAINING")]}, "draining: worker w1 (pod p on node a)"),
        ({"workers": [replace(WORKER, actors=1)], "pods": [pod("a", deletionTimestamp="now")]}, "draining: shutting"),
        ({"workers": []}, "pending: has not registered"),
        ({"workers": [replace(WORKER, capacity=0)]}, "pending: worker w1 (pod p on node a) has reported no capacity"),
        ({"workers": [replace(WORKER, capacity=1, actors=1)]}, "ready"),
        ({"deployment": None}, "pending: has not made its Deployment yet"),
        ({"deployment": deployment(2), "pods": [pod("a", image="older")]}, "pending: not applied its replicas"),
        ({"workers": None}, "unknown"),
    ],
)
def test_a_pool(changes, expected):
    behind = ControllerView("controller", ROLLED, "", 0)
    view = PoolView(LIVE, deployment(1), ROLLED, [pod("a")], {"a": "v1"}, [WORKER], lambda: behind)
    assert_says(pool_verdict(replace(view, **changes), "v1", "worker"), expected)


def test_a_pool_whose_image_admission_sends_to_a_mirror_is_ready():
    image, made = "origin/worker@sha256:1", deployment(1)
    made["spec"]["template"]["spec"]["containers"][0]["image"] = mirrored = "mirror/worker@sha256:1"
    live, behind = {**LIVE, "spec": {**SPEC, "workerImage": image}}, ControllerView("controller", ROLLED, "", 600)
    view = PoolView(live, made, ROLLED, [pod("a", image=mirrored)], {"a": "v1"}, [WORKER], lambda: behind)
    assert_says(pool_verdict(view, "v1", image), "ready")
    assert_says(pool_verdict(replace(view, pods=[pod("a", image=f"{mirrored}2")]), "v1", image), "skewed")


GOOD, BAD = {"runsc": "1", "gvisor-bin/x": "2"}, {"runsc": "9", "gvisor-bin/x": "2"}


@pytest.mark.parametrize(
    ("asset", "found", "first", "expected"),
    [
        ("runsc", [{".": HASH}] * 2, None, "ready: runsc: it has the expected hash"),
        ("runsc", [{".": HASH}, {".": "d"}], None, "failed: on node b is corrupt"),
        ("runsc", [{".": HASH}, {}], None, "pending: is missing on node b"),
        ("runsc", [{".": HASH}], None, "unknown: node b was not checked"),
        ("gvisor", [GOOD, GOOD], None, "ready: gvisor: its files are as when first seen"),
        ("gvisor", [GOOD, BAD], None, "failed: differs from node b's, in runsc"),
        ("gvisor", [BAD, BAD], GOOD, "failed: has changed since it was first seen, in runsc"),
        ("gvisor", [GOOD, {**GOOD, "extra": "3"}], GOOD, "failed: on node b has changed"),
        ("gvisor", [{"x": "1"}] * 2, None, "failed: has no runsc"),
    ],
)
def test_assets(asset, found, first, expected):
    config, entry = {"spec": {"assets": {"amd64": {asset: {"sha256": HASH}}}}}, f"{asset}-{HASH}"
    sightings = {name: Sighting("", "today", {entry: hashes}) for name, hashes in zip("ab", found, strict=False)}
    known = first_sights(sightings, {entry: first} if first else {})
    assert_says(assets_verdict(config, [node("a"), node("b")], sightings, known), expected)


def test_a_config_must_cover_each_node_that_can_run_its_class():
    config = {"spec": {"assets": {"arm64": {"runsc": {"sha256": HASH}}}}}
    assert_says(assets_verdict(config, [node("a")], {}, {}), "failed: no assets for amd64, the architecture of node a")
    config = {"spec": {"sandboxClass": "microvm", "assets": {"amd64": {"kata-kernel": {"sha256": HASH}}}}}
    nodes = [node("a"), node("b", **{"ate.dev/sandboxClass": "microvm"})]
    assert_says(assets_verdict(config, nodes, {"b": Sighting("", "", {f"runsc-{HASH}": {".": HASH}})}, {}), "ready")
    assert_says(assets_verdict(config, nodes[:1], {}, {}), "pending: no eligible node")


def envoy_alone(workload, answers):
    return egress_verdict(workload, answers, {})


def sidecar(workload, answers):
    return egress_verdict(workload, {"p": Answer(200, "LIVE")}, answers)


def page(**health):
    return Answer(200, json.dumps({"health": health}))


@pytest.mark.parametrize(
    ("evaluator", "answer", "expected"),
    [
        (router_verdict, page(dataplane={"healthy": True}), "ready"),
        (router_verdict, page(dataplane={"healthy": True}, ate_api={"message": "down"}), "failed: ate_api (down)"),
        (router_verdict, page(), "failed: no health section"),
        (router_verdict, Answer(200, "<html>"), "failed: no health section"),
        (router_verdict, Answer(0, "port 4040 does not answer"), "failed: pod p is unhealthy: port 4040"),
        (envoy_alone, Answer(200, "LIVE\n"), "ready"),
        (envoy_alone, Answer(200, "DRAINING"), "failed: Envoy is DRAINING"),
        (envoy_alone, Answer(503, "INITIALIZING"), "failed: 503 INITIALIZING"),
        (sidecar, page(ate_api={"healthy": True}), "ready: and its sidecar"),
        (sidecar, page(ate_api={"healthy": False, "message": "down"}), "failed: its sidecar: ate_api (down)"),
        (sidecar, Answer(0, "port 4040 does not answer"), "failed: its sidecar: port 4040"),
    ],
)
def test_gateways(evaluator, answer, expected):
    assert_says(evaluator(ROLLED, {"p": answer}), expected)


def test_the_signer_must_publish_its_pools_root():
    now, ref = datetime.now(UTC), keys.ACTOR_CA_POOL
    pool, other = keys.ca_pool(ref, now), keys.ca_pool(ref, now)
    pem = keys.secret_data(pool)["tls.crt"].decode()
    bundles = [{"spec": {"signerName": "s", "trustBundle": pem}}]
    assert_says(signer_verdict(ROLLED, bundles, {"s": pool}), "ready")
    assert_says(signer_verdict(ROLLED, bundles, {"s": other}), "failed: lacks the root")
    assert_says(signer_verdict(ROLLED, [], {"s": pool}), "pending")
    assert not key_pool_verdict(ref, pool, now).evidence["expiresSoon"]
    assert_says(key_pool_verdict(ref, {"data": {}}, now), "failed: not a key pool")
