"""An Instance's owner with only the rights of examples/rbac/instance-owner.yml."""

from types import SimpleNamespace

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._core.task import Task
from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.guards.rights import require_rights
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.client.cluster import connect

from tests.harness.operations import failure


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


def test_publishing_needs_the_right_to_create_a_port_forward(owner, kube):
    """Kubernetes 1.35 asks for it, though the request is a GET."""
    kube.patch("role", "instance-owner", [{"op": "replace", "path": "/rules/9/verbs", "value": ["get"]}])
    request = SimpleNamespace(
        settings=SimpleNamespace(instance=kube, preflight=False), options=SimpleNamespace(wait=True), assembly=True
    )
    with (
        connect(Task({}), {"kubeconfig": str(owner.variables["agentinfra_kubeconfig"])}) as cluster,
        pytest.raises(Failure, match=f"changed:\n- pods/portforward in {kube.namespace}: create$"),
    ):
        require_rights(cluster, request)
