"""An Instance's owner with only the rights of examples/rbac/instance-owner.yml."""

import pytest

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
