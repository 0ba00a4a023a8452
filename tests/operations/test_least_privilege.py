"""An Instance's owner with only the rights of examples/rbac/instance-owner.yml."""

import pytest

from tests.doubles.orchestrator_package import make_instance
from tests.jr2.instance import NO_PARTS, Instance
from tests.support.kube import Kube
from tests.support.operations import failure, succeeded
from tests.support.playbooks import ROOT
from tests.support.proxy import write_kubeconfig
from tests.tools.node import node_environment


@pytest.fixture
def owner(instance, cluster, kube, tmp_path):
    """The Instance, after an administrator has done their part."""
    administrator = Instance(cluster, Kube(cluster, f"{kube.namespace}-admin"))
    for layer in ("priority_classes", "operator"):
        succeeded(administrator.step(layer, **NO_PARTS))
    succeeded(administrator.teardown(agentinfra_purge=True, agentinfra_wait=False))
    kube.make_namespace(**{"jr2.dev/instance": kube.namespace})
    kube("apply", f"--filename={ROOT}/examples/rbac/instance-owner.yml")
    token = kube("create", "token", "instance-owner").strip()
    instance.variables |= {
        "agentinfra_kubeconfig": write_kubeconfig(tmp_path / "owner", cluster, user={"token": token}),
        "jr2_operator_manage": False,
        "jr2_priority_classes": {"control": "jr2-control", "sandbox": "jr2-sandbox"},
    }
    return instance


def test_the_documented_rights_converge_publish_report_and_tear_down(nodes, owner, ansible, tmp_path):
    variables = {name: value for name, value in owner.variables.items() if name not in NO_PARTS}
    variables["jr2_instance_path"] = make_instance(tmp_path / "instance")
    played = ansible.run("site.yml", variables, env=node_environment(tmp_path))
    assert played.last["assembly"]["outcome"] == "published"
    assert "preflight passed" in played.output
    assert owner.status()["ready"]
    succeeded(owner.converge(jr2_effects=[]))
    succeeded(owner.teardown())


@pytest.mark.parametrize(
    ("rules", "lines"),
    [
        ([4], ["leases (coordination.k8s.io) in {}: get, create, update, delete"]),
        ([4, 3, 1], ["deployments (apps) in {}: get, list", "networkpolicies (networking.k8s.io)", "leases"]),
    ],
)
def test_missing_rights_are_listed_together_before_any_write(owner, kube, rules, lines):
    kube.patch("role", "instance-owner", [{"op": "remove", "path": f"/rules/{index}"} for index in rules])
    message = failure(owner.converge())
    for line in lines:
        assert line.format(kube.namespace) in message
    assert kube.names("secret,configmap") == {"kube-root-ca.crt"}
