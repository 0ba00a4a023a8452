"""Checks the install with kubectl and from inside its pods, apart from the collection's own evaluators."""

import json
import subprocess

import pytest
import testinfra

LABEL = "ate.dev/substrate-version"


def listed(*what):
    return json.loads(subprocess.check_output(["kubectl", "get", *what, "--output=json"]))["items"]


def ready_pods(*where):
    pods = listed("pods", *where)
    return [
        pod
        for pod in pods
        if all(status["ready"] for status in pod["status"].get("containerStatuses", [{"ready": False}]))
    ]


@pytest.mark.parametrize("app", ["ate-api-server", "ate-controller", "atenet-router", "atenet-egress", "postgres"])
def test_the_control_plane_is_ready(app):
    assert ready_pods("--namespace=ate-system", f"--selector=app={app}")


def test_each_labelled_node_has_the_atelet_of_its_version():
    nodes = {node["metadata"]["name"]: node["metadata"]["labels"][LABEL] for node in listed("nodes", f"-l{LABEL}")}
    pods = ready_pods("--namespace=ate-system", "--selector=app=atelet")
    assert nodes
    assert {pod["spec"]["nodeName"]: pod["metadata"]["labels"][LABEL] for pod in pods} == nodes


def test_each_pool_is_pinned_and_has_its_workers():
    pools = listed("workerpools", "--all-namespaces")
    assert pools
    for pool in pools:
        where = f"--namespace={pool['metadata']['namespace']}", f"-late.dev/worker-pool={pool['metadata']['name']}"
        assert pool["spec"]["template"]["nodeSelector"][LABEL]
        assert len(ready_pods(*where)) == pool["spec"]["replicas"]


def test_both_trust_bundles_are_published():
    signers = {bundle["spec"]["signerName"] for bundle in listed("clustertrustbundles")}
    assert signers >= {f"{name}.podcert.ate.dev/identity" for name in ("servicedns", "podidentity")}


def test_the_database_is_migrated():
    postgres = testinfra.get_host("kubectl://postgres-0?namespace=ate-system&container=postgres")
    query = "SELECT max(version_id) FROM schema_migrations WHERE is_applied"
    assert int(postgres.check_output("psql -U postgres -d atepg -Atc %s", query)) >= 1
