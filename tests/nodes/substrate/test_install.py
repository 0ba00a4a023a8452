"""From an empty cluster of two real nodes to an install that can run actors."""

import json
import re

from tests.harness.operations import succeeded
from tests.harness.scenarios import molecule
from tests.harness.substrate.install import STORAGE_KEY

COMPONENTS = "release definitions keys signer database api migration controller atelet router egress pools sandbox"


def test_the_molecule_scenario_installs_is_idempotent_and_verifies(two_nodes, tmp_path):
    succeeded(two_nodes.teardown())  # In the usual order this is the first test, and the cluster is empty.
    variables = tmp_path / "vars.json"
    variables.write_text(json.dumps(two_nodes.old))
    scenario = {"MOLECULE_KUBECONFIG": str(two_nodes.cluster.kubeconfig), "MOLECULE_VARS": str(variables)}
    output = molecule(tmp_path, "test", "--scenario-name=substrate", **scenario)
    assert re.search(r"\b9 passed", output), output
    assert "Wrote the stage pools" in output


def test_a_rerun_and_the_status_write_nothing_and_find_everything_ready(site, ansible, no_writes):
    with no_writes():
        rerun = ansible.run("site.yml", site.old, "-vvv", "--diff")
        status = ansible.run("status.yml", {"substrate_install": True})
    assert rerun.changed == 0
    assert STORAGE_KEY not in rerun.output
    (report,) = (result for result in status.results if "components" in result)
    assert {(found["component"], found["state"]) for found in report["components"]} == {
        (name, "ready") for name in COMPONENTS.split()
    }
    assert "the schema is at version 1, according to the database's table of migrations" in status.text
    assert "it reports the pinned commit" in status.text
    assert re.search(r"its root expires on \d{4}-", status.text)
    assert [atespace["metadata"]["name"] for atespace in site.api.records(kind="atespace")] == ["billing"]


def test_a_play_can_wait_for_one_component_as_a_real_module(site, ansible):
    task = {"agentinfra.kube.substrate_status_info": {"components": ["api"], "wait": True}, "async": 60, "poll": 1}
    result = ansible.run([task], env={"ANSIBLE_ASYNC_DIR": str(site.cluster.folder / "async")}).last
    assert [found["component"] for found in result["components"] if found["state"] == "ready"] == ["release", "api"]


def test_an_account_that_may_not_exec_reads_the_migration_from_the_servers_log(site):
    rule = "--verb=get,list", "--resource=pods,pods/log,configmaps"
    site.kube("create", "role", "viewer", *rule)
    site.kube("create", "rolebinding", "viewer", "--role=viewer", "--user=viewer")
    found = succeeded(site.call("status_info", {}, components=["migration"], impersonate_user="viewer"))["components"][
        1
    ]
    assert found["state"] == "ready"
    assert f"according to the log of pod {site.pod('ate-api-server')}" in found["reason"]
