"""A rerun asks little of the cluster, and still misses nothing."""

import json

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.cluster import connect
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.resources import ALWAYS_SERVED

from tests.harness.crowd import add_nodes, add_secrets
from tests.harness.jr2.cases import case_objects, case_variables
from tests.harness.jr2.instance import HARNESS, changes, with_secret
from tests.harness.kube import manifest
from tests.harness.operations import failure, succeeded

NEW_KEY = {"jr2_secrets": with_secret("ANTHROPIC_API_KEY", "another-model-key")}


def test_the_kinds_that_need_no_discovery_are_as_the_server_has_them(cluster):
    with connect(Task({}, False, False), {"kubeconfig": str(cluster.kubeconfig)}, "", None) as server:
        for version, kinds in ALWAYS_SERVED.items():
            assert {kind: server.discovered(version)[kind] for kind in kinds} == kinds


def test_the_largest_case_reruns_in_few_requests(empty_cluster, instance, kube, proxy):
    kube.apply(*case_objects("full", "given", kube.namespace))
    instance.variables = case_variables("full") | {"jr2_namespace": kube.namespace}
    succeeded(instance.converge())
    instance.variables["agentinfra_kubeconfig"] = str(proxy.kubeconfig)
    assert not changes(instance.converge())
    assert 0 < len(proxy.requests) <= 25

    proxy.requests.clear()
    instance.variables["jr2_secrets"][0]["value"] = "another-model-key"
    assert f"StatefulSet/{HARNESS}" in changes(instance.converge())
    assert len(proxy.requests) <= 70


def test_a_crowd_is_not_read_and_hides_no_drift(empty_cluster, instance, kube, proxy):
    succeeded(instance.converge())
    succeeded(instance.converge(agentinfra_kubeconfig=str(proxy.kubeconfig)))
    alone = sum(proxy.answer_sizes)
    proxy.answer_sizes.clear()
    add_secrets(kube, 200)
    add_nodes(kube, 120)
    kube.create(*(manifest("ConfigMap", f"app-{number}") for number in range(60)))
    quiet = instance.converge(agentinfra_kubeconfig=str(proxy.kubeconfig))
    assert not changes(quiet)
    # The Secrets, the nodes and the pods that those get come to over 600 kB each.
    assert sum(proxy.answer_sizes) - alone < 500_000
    assert "No node" not in quiet["warnings"]

    keys = instance.keys()
    kube("label", "secret/jr2-instance", "secret/jr2-held-ca", "jr2.dev/instance-")
    kube("delete", "configmap", "jr2-images")
    kube.patch("clusterrole", "jr2-manager-role", {"rules": []})
    repaired = instance.converge()
    assert changes(repaired) == {
        "Secret/jr2-instance": "updated",
        "Secret/jr2-held-ca": "updated",
        "ConfigMap/jr2-images": "created",
        "ClusterRole/jr2-manager-role": "updated",
    }
    assert instance.keys() == keys
    assert "No node can take a Sandbox" in repaired["warnings"]


@pytest.mark.parametrize(
    "change",
    [
        NEW_KEY,
        {"jr2_token_rotation": "1"},
        {"jr2_signing_key_rotation": "1"},
        {"jr2_held_ca_rotation": "1"},
        {"jr2_menu_models": ["anthropic/claude-opus-4-5"]},
        {"jr2_secrets": with_secret("CHAT_TOKEN", "another-chat-token"), "jr2_token_rotation": "1"},
    ],
    ids=" ".join,
)
def test_a_run_that_only_updates_leaves_nothing_for_the_next(instance, kube, no_writes, change):
    succeeded(instance.converge())
    foreseen = changes(instance.converge(check_mode=True, **change))
    assert changes(instance.converge(**change)) == foreseen
    assert kube.names("lease") == set()
    with no_writes():
        assert not changes(instance.converge(**change))


def test_the_plan_step_finishes_only_when_it_may(instance):
    succeeded(instance.converge())
    assert "run" not in succeeded(instance.step("plan", may_finish=True, **NEW_KEY))
    waiting = succeeded(instance.step("plan", may_finish=True, check_mode=True, agentinfra_wait=True))
    assert "instance_harness" in waiting["run"]["pending"]


def test_what_changes_while_a_run_waits_for_the_lock_is_seen(instance, kube, proxy):
    succeeded(instance.converge())

    def lose_the_keys(request):
        if request.writes and "/leases" in request.path:
            kube("delete", "secret", "jr2-instance", "--ignore-not-found")

    proxy.fault = lose_the_keys
    before = instance.templates()
    assert "agentinfra_accept_loss" in failure(
        instance.converge(agentinfra_kubeconfig=str(proxy.kubeconfig), **NEW_KEY)
    )
    assert instance.templates() == before


def test_a_skipped_tag_still_leaves_its_layer_out(instance, ansible):
    succeeded(instance.converge())
    before = instance.templates()
    ansible.run("site.yml", instance.variables | NEW_KEY, "--skip-tags", "instance_harness,effector")
    assert instance.templates()[HARNESS] == before[HARNESS]
    assert ansible.run("site.yml", instance.variables | NEW_KEY).changed
    assert instance.templates()[HARNESS] != before[HARNESS]


def test_a_playbook_goes_on_after_it_has_imported_site(instance, ansible, tmp_path):
    show = {"hosts": "localhost", "gather_facts": False, "tasks": [{"debug": {"msg": "{{ jr2_result.instance }}"}}]}
    (playbook := tmp_path / "ops.yml").write_text(json.dumps([{"import_playbook": "agentinfra.kube.site"}, show]))
    assert ansible.run(playbook, instance.variables, "--check").last["msg"] == instance.variables["jr2_name"]
