"""Substrate's plans can be approved, also together with those of the other platforms."""

import json

import yaml

from tests.harness.jr2.cases import OFFLINE
from tests.harness.operations import approval_of, failure, succeeded
from tests.harness.playbooks import Ansible
from tests.harness.substrate.install import POOL, TEMPLATE, without_pods

REFUSED = "is not one that was approved, so nothing was changed"


def test_three_platforms_are_approved_together_and_each_later_plan_by_itself(empty_cluster, sources, tmp_path):
    install, ansible = without_pods(empty_cluster, sources), Ansible(tmp_path, empty_cluster.kubeconfig)
    install.old["substrate_database"] = {"url": "postgresql://ate:canary-password@db.example.org/ate"}
    container = {**TEMPLATE["containers"][0], "env": [{"name": "MODE", "value": "canary-env"}]}
    records = {
        "registration_owner": "team-a",
        "registration_actor_templates": [{**TEMPLATE, "containers": [container]}],
    }
    variables = {**OFFLINE, **install.old, **records, "jr2_name": "support", "jr2_menu_models": [], "jr2_effects": []}
    variables |= {"jr2_workspaces": [], "agentinfra_plan_path": tmp_path}
    mark = empty_cluster.audit.mark()
    planned = ansible.run("site.yml", {**variables, "agentinfra_fail_on_change": True}, "--check", check=False)
    assert len(planned.digests) == 3
    for line in ("create Namespace support", "create WorkerPool workers/general", "create ActorTemplate billing/bot"):
        assert line in planned.failure
    files = {path.name: path.read_text() for path in (tmp_path / "localhost").iterdir()}
    assert [plan["plan_digest"] for plan in json.loads(files["plan.json"])["plans"]] == planned.digests
    assert {"WorkerPool", "ActorTemplate"} <= {each["kind"] for each in yaml.safe_load_all(files["manifests.yml"])}
    assert not any(word in text for word in ("canary-", "LS0tLS1CRUdJTi") for text in files.values())

    for login, is_same in (("ate:a-guess@db", True), ("ate:canary-password@other", False)):
        other = install.converge(check_mode=True, substrate_database={"url": f"postgresql://{login}.example.org/ate"})
        assert (other["plan_digest"] == planned.digests[1]) is is_same

    message = ansible.fail("site.yml", {**variables, "agentinfra_expect_plan": planned.digests[:2]})
    assert f"the records of team-a {REFUSED}" in message
    assert empty_cluster.audit.writes(since=mark) == []
    applied = ansible.run("site.yml", {**variables, "agentinfra_expect_plan": ", ".join(planned.digests)})
    assert applied.digests == planned.digests and "WorkerPool/general" in applied.outcomes("created")

    edit = {"substrate_worker_pools": [{**POOL, "replicas": 1}], "substrate_key_rotation": "1"}
    planned = install.converge(check_mode=True, **edit)
    assert planned["plan_review"]["restarts"] == ["the workers of WorkerPool workers/general"]
    assert "a new root is added" in {each["reason"] for each in planned["plan_review"]["changes"]}
    assert REFUSED in failure(install.converge(**{**edit, "substrate_key_rotation": "2"}, **approval_of(planned)))
    assert succeeded(install.converge(**edit, **approval_of(planned)))["changed"]

    teardown = install.teardown(check_mode=True)
    assert "the external database" in {each["what"] for each in teardown["plan_review"]["kept"]}
    assert REFUSED in failure(install.call("teardown", approval_of(planned)))
    assert install.workers.get("workerpool", "general")
