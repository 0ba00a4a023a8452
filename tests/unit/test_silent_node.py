"""A pod alone shows that its node is down, which is all that an account with no right to nodes can see."""

from unittest import mock

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.diagnosis import diagnose
from ansible_collections.agentinfra.kube.plugins.module_utils._readiness.pods import delay
from ansible_collections.agentinfra.kube.plugins.module_utils._readiness.verdict import Observed


@pytest.mark.parametrize("gates", [[], [{"conditionType": "example.org/in-balancer"}]])
def test_a_pod_that_is_unready_with_ready_containers_blames_its_node_unless_it_has_a_gate(gates):
    pod = {
        "kind": "Pod",
        "metadata": {"name": "web", "uid": "1"},
        "spec": {"nodeName": "node2", "containers": [{"name": "main", "image": "web"}], "readinessGates": gates},
        "status": {
            "conditions": [{"type": "ContainersReady", "status": "True"}, {"type": "Ready", "status": "False"}],
            "containerStatuses": [{"name": "main", "ready": True, "state": {"running": {}}}],
        },
    }
    past = {"involvedObject": {"uid": "1"}, "reason": "FailedMount", "message": "not found"}
    cluster = mock.Mock(**{"client.redactor.scrub_log": str})
    assert ("on node node2, which has stopped reporting" in delay(pod)) == (not gates)
    assert ("Likely cause: node node2 is down" in diagnose(cluster, Observed(pod, events=[past]))) == (not gates)
