"""A fixture for an Instance's owner with only the documented rights."""

import pytest

from tests.harness.jr2.instance import NO_PARTS, Instance
from tests.harness.kube import Kube
from tests.harness.operations import succeeded
from tests.harness.playbooks import ROOT
from tests.harness.proxy import write_kubeconfig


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
