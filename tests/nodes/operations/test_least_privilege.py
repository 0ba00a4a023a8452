"""The documented rights are enough for an Instance's whole life."""

from tests.harness.doubles.orchestrator_package import make_instance
from tests.harness.jr2.instance import NO_PARTS
from tests.harness.operations import succeeded
from tests.harness.programs.node import node_environment


def test_the_documented_rights_converge_publish_report_and_tear_down(nodes, owner, ansible, tmp_path):
    variables = {name: value for name, value in owner.variables.items() if name not in NO_PARTS}
    variables["jr2_instance_path"] = make_instance(tmp_path / "instance")
    played = ansible.run("site.yml", variables, env=node_environment(tmp_path))
    assert played.last["assembly"]["outcome"] == "published"
    assert "preflight passed" in played.output
    assert owner.status()["ready"]
    succeeded(owner.converge(jr2_effects=[]))
    succeeded(owner.teardown())
