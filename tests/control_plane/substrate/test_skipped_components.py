"""On a cluster that runs no pod, any wait for a workload would time out."""

from tests.harness.operations import failure, succeeded
from tests.harness.substrate.install import SITE

WITH_PODS = ["signer", "database", "api", "migration", "controller", "atelet", "router", "egress", "pools", "sandbox"]


def test_no_gate_waits_for_a_skipped_component_and_the_others_still_count(bare):
    def converge(skipped):
        checks = [*SITE["agentinfra_skip_checks"], *(f"substrate_{name}" for name in skipped)]
        waiting = {"agentinfra_wait": True, "agentinfra_timeout": 5, "substrate_atespaces": []}
        return bare.converge(agentinfra_skip_checks=checks, **waiting)

    result = succeeded(converge(WITH_PODS))
    assert {found["name"] for found in result["components"]} == {"definitions", "keys"}
    for name in WITH_PODS:
        assert f"The check substrate_{name} is skipped" in str(result["warnings"])

    variables = {"agentinfra_skip_checks": ["substrate_egress"], "agentinfra_timeout": 1}
    message = failure(bare.call("status_info", variables, components=["router", "egress"], wait=True))
    assert "router (" in message and "egress (" not in message
    report = succeeded(bare.call("status_info", variables, components=["egress"], wait=True))
    assert report["ready"]
    assert (report["components"][1]["state"], report["components"][1]["wanted"]) == ("pending", False)
