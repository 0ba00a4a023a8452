"""Many Instances in one inventory, and the roles among a team's own tasks."""

import json

from tests.harness.cluster import ControlPlane
from tests.harness.jr2.cases import OFFLINE
from tests.harness.jr2.instance import NO_PARTS
from tests.harness.kube import Kube
from tests.harness.playbooks import ROOT

KEY = {"vault_anthropic_api_key": "not-a-real-key"}


def test_twenty_instances_on_two_clusters_and_one_bad_host_fails_alone(empty_cluster, ansible, tmp_path):
    with ControlPlane() as other:
        clusters = {"europe": empty_cluster, "america": other}
        config = {
            "clusters": [
                {"name": name, "cluster": {"server": each.server, "certificate-authority": str(each.ca_file)}}
                for name, each in clusters.items()
            ],
            "users": [{"name": name, "user": {"token": each.token}} for name, each in clusters.items()],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}} for name in clusters],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        Kube(other, "team-13").make_namespace(**{"jr2.dev/instance": "someone-else"})
        # Each asks for another operator image, and all find the cluster empty at once.
        variables = {
            **OFFLINE,
            **KEY,
            "agentinfra_hosts": "instances",
            "jr2_kit_registry": "{{ inventory_hostname }}.example.com",
        }
        arguments = ("--inventory", "examples/fleet/inventory.yml", "--forks=10")
        options = {"env": {"KUBECONFIG": str(tmp_path / "kubeconfig")}, "check": False}

        played = ansible.run("site.yml", variables, *arguments, **options)
        assert [result["host"] for result in played.results if result["failed"]] == ["team-13"], played.failure
        for name, numbers in (("europe", range(1, 11)), ("america", set(range(11, 21)) - {13})):
            harnesses = Kube(clusters[name], "default").get("statefulset", "--all-namespaces")["items"]
            assert {each["metadata"]["namespace"] for each in harnesses} == {f"team-{number:02}" for number in numbers}
            operator = Kube(clusters[name], "jr2-system").get("deployment", "jr2-controller-manager")
            installer = operator["metadata"]["annotations"]["agentinfra.kube/installed-by"]
            assert operator["spec"]["template"]["spec"]["containers"][0]["image"].startswith(installer)
        assert ansible.run("site.yml", variables, *arguments, **options).changed == 0


def test_a_fleet_that_shares_a_new_operator_is_approved_with_one_list(empty_cluster, ansible, tmp_path):
    hosts = {name: {"jr2_name": name, "jr2_kit_registry": f"{name}.example.com"} for name in ("one", "two")}
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
    variables = {**OFFLINE, **NO_PARTS, "agentinfra_hosts": "all", "agentinfra_plan_path": tmp_path / "plans"}
    arguments = ("--inventory", tmp_path / "hosts.json")
    planned = ansible.run("site.yml", variables, *arguments, "--check", env={"ANSIBLE_SHOW_CUSTOM_STATS": "1"})
    passed_on = planned.output.partition("agentinfra_plan_digests")[2].partition("agentinfra_results")[0]
    for name in hosts:
        [plan] = json.loads((tmp_path / "plans" / name / "plan.json").read_text())["plans"]
        assert plan["title"].endswith(name) and plan["plan_digest"] in passed_on
    ansible.run("site.yml", {**variables, "agentinfra_expect_plan": planned.digests}, *arguments)
    assert all(Kube(empty_cluster, name).get("deployment", "jr2-orchestrator") for name in hosts)


def test_the_example_ops_playbook(ansible, cluster, kube):
    played = ansible.run(ROOT / "examples" / "ops.yml", {**OFFLINE, **KEY, "ops_prefix": f"{kube.namespace}-"})
    support, triage = (Kube(cluster, f"{kube.namespace}-{name}") for name in ("support", "triage"))
    assert support.get("configmap", "team-settings")
    assert (support.names("statefulset"), triage.names("statefulset")) == ({"jr2-instance-harness"}, set())
    assert "jr2-held-ca" not in triage.names("secret")
    assert played.last["msg"].startswith(f"{triage.namespace}: ")
