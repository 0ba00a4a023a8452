"""Everything that is refused, or only shown, on a cluster that has no Substrate."""

import json

import pytest

from tests.harness.cluster import ControlPlane, components
from tests.harness.doubles.ateapi import make_repository
from tests.harness.doubles.substrate import MANIFESTS, source_files
from tests.harness.kube import manifest, workload
from tests.harness.operations import call, failure, outcomes, succeeded
from tests.harness.substrate.install import LABEL, POOL, STORAGE_KEY, TEMPLATE, without_pods


@pytest.fixture(autouse=True)
def nothing_is_written(no_writes):
    with no_writes():
        yield


def test_check_mode_lists_every_creation_and_shows_no_secret(bare, ansible):
    url = "postgresql://ate:canary-password@db.example.org/ate"
    played = ansible.run("site.yml", {**bare.old, "substrate_database": {"url": url}}, "--check", "--diff", "-vvv")
    created = played.outcomes("created")
    assert {"CustomResourceDefinition/workerpools.ate.dev", "DaemonSet/atelet-v1", "WorkerPool/general"} <= created
    assert "StatefulSet/postgres" not in created
    assert "ATE_API_POSTGRES_CONNECTION_STRING" in played.output
    assert not any(
        secret in played.output for secret in ("canary-password", STORAGE_KEY, "PRIVATE KEY", "LS0tLS1CRUdJTi")
    )
    assert f"{LABEL}=v1" in played.text


def test_a_wrong_commit_or_tree_is_refused_with_both_hashes(bare):
    absent, tree = "1" * 40, bare.old["substrate_tree"]
    assert f"does not have Substrate's commit {absent}" in failure(bare.converge(substrate_commit=absent))
    assert f"has the tree {tree}, but substrate_tree is {absent}" in failure(bare.converge(substrate_tree=absent))


def test_the_sources_problems_are_reported_together(bare, tmp_path):
    container = {"env": [{"name": "A", "value": "${REGION}"}], "envFrom": [{"secretRef": {"name": "surprise"}}]}
    extra = workload("Deployment", "extra", container)
    extra["metadata"]["namespace"] = "ate-system"
    commit, tree = make_repository(tmp_path, {**source_files(), f"{MANIFESTS}/extra.yaml": json.dumps(extra)})
    pin = {"substrate_source": str(tmp_path), "substrate_commit": commit, "substrate_tree": tree}
    images = {name: image for name, image in bare.old["substrate_images"].items() if name != "atelet"}
    message = failure(bare.converge(**pin, substrate_images=images))
    assert "extra.yaml: ${REGION} has no value" in message
    assert "substrate_images.atelet: is required" in message
    assert "Deployment ate-system/extra needs Secret ate-system/surprise" in message
    succeeded(bare.converge(check_mode=True, **pin, substrate_exclude=["extra.yaml"]))


def test_a_grpc_resource_is_sent_to_the_registration_role(bare):
    message = failure(bare.converge(substrate_worker_pools=[{"kind": "Worker"}], substrate_sandbox_configs=[TEMPLATE]))
    assert "substrate_worker_pools[0]: Worker is a gRPC resource" in message
    assert "substrate_sandbox_configs[0]: ActorTemplate is a gRPC resource" in message
    assert "registration role" in message


def test_the_clusters_shortcomings_are_reported_together(bare):
    changes = {"substrate_database": {"storageClass": "gold"}, "substrate_node_selector": {"pool": "none"}}
    message = failure(bare.converge(agentinfra_skip_checks=[], **changes))
    assert "Substrate needs 1.36 or later" in message
    assert "does not serve PodCertificateRequest" in message
    assert "the storage class gold, which does not exist. The cluster has only" in message
    assert "No node is eligible" in message


def test_closed_feature_gates_are_refused_even_with_every_check_skipped(sources, monkeypatch):
    monkeypatch.setattr(components, "_GATES_FLAG", "--feature-gates=")
    with ControlPlane() as cluster:
        message = failure(without_pods(cluster, sources).converge())
        assert "drops clusterTrustBundle and podCertificate sources" in message
        assert cluster.audit.writes() == []


def test_missing_rights_are_named(bare):
    reader = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}
    bare.kube.create(manifest("ClusterRole", "reader", "rbac.authorization.k8s.io/v1", rules=[reader]))
    bare.kube("create", "clusterrolebinding", "reader", "--clusterrole=reader", "--user=reader")
    message = failure(bare.call("converge", bare.old, impersonate_user="reader"))
    assert all(word in message for word in ("nodes", "customresourcedefinitions", "escalate", "serviceaccounts/token"))


def test_a_namespace_that_would_refuse_the_workers_is_named(bare):
    bare.kube.create(manifest("Namespace", "strict", labels={"pod-security.kubernetes.io/enforce": "baseline"}))
    message = failure(bare.converge(substrate_worker_pools=[{**POOL, "namespace": "strict"}]))
    assert "Namespace strict enforces the Pod Security level baseline" in message


def test_a_foreign_install_is_in_the_way(bare):
    roles = [manifest("ClusterRole", name, "rbac.authorization.k8s.io/v1") for name in ("atelet", "ate-controller")]
    roles[1]["metadata"]["annotations"] = {"meta.helm.sh/release-name": "theirs"}
    bare.kube.create(*roles)
    message = failure(bare.converge())
    assert "ClusterRole atelet: exists, and nobody has claimed it. Set agentinfra_adopt" in message
    assert "ClusterRole ate-controller: belongs to the Helm release theirs" in failure(
        bare.converge(agentinfra_adopt=True)
    )
    bare.kube("delete", "clusterrole", "ate-controller")
    assert outcomes(bare.converge(check_mode=True, agentinfra_adopt=True))["ClusterRole/atelet"] == "updated"
    bare.kube("delete", "clusterrole", "atelet")


def test_what_upstreams_installer_made_is_ours_at_its_own_version_only(bare):
    bare.kube.create(manifest("Namespace", "ate-system"))
    daemon = workload("DaemonSet", "atelet-v0")
    daemon["metadata"]["labels"] = {LABEL: "v0"}
    for body in (daemon, workload("Deployment", "ate-api-server"), manifest("ServiceAccount", "atelet")):
        bare.kube("apply", "--server-side", "--field-manager=ate-setup", "-f-", input=json.dumps(body))
    assert "Someone else has installed Substrate here, at version v0" in failure(bare.converge())
    bare.kube("delete", "daemonset", "atelet-v0")
    assert outcomes(bare.converge(check_mode=True))["ServiceAccount/atelet"] == "updated"
    bare.kube("delete", "deployment/ate-api-server", "serviceaccount/atelet")


def test_a_label_left_by_another_install_is_refused(bare):
    bare.add_node("stranded", {LABEL: "v0"})
    assert "node stranded has v0" in failure(bare.converge())
    bare.kube("delete", "node", "stranded")


def test_with_nothing_installed_each_playbook_says_so(bare, ansible):
    assert "release (Substrate) is absent" in ansible.fail("status.yml", {"substrate_install": True})
    assert "no install of Substrate on record" in failure(bare.upgrade())
    assert "no install of Substrate on record" in failure(bare.rollback())
    assert not succeeded(call("substrate_teardown", bare.cluster))["changed"]


def test_missing_drain_tasks_are_refused(bare, ansible):
    assert "no such file" in ansible.fail("substrate_upgrade.yml", {**bare.new, "substrate_drain_tasks": "none.yml"})
