"""Placed pods run where they were told to, and still accept each other after a rotation."""

import json

import pytest

from tests.harness.operations import succeeded

pytestmark = pytest.mark.usefixtures("nodes")
# The publish token gets further than this. The Instance token is known and refused, with 403.
_CALL = """
import http.client, sys
call = http.client.HTTPConnection("127.0.0.1", 4000)
call.request("PUT", "/assembly", b"", {"Authorization": "Bearer " + sys.stdin.read()})
print(call.getresponse().status)
"""
_PEERS = "import urllib.request as u; print(u.urlopen('http://127.0.0.1:4000/double/peers').read().decode())"


def on(node):
    return {"nodeSelector": {"kubernetes.io/hostname": node}}


def test_pods_and_their_check_are_placed_and_only_new_keys_work_after_a_rotation(instance, kube, no_writes):
    def in_orchestrator(script, given=""):
        return json.loads(kube("exec", "-i", "deployment/jr2-orchestrator", "--", "python3", "-c", script, input=given))

    def warnings(**variables):
        return succeeded(instance.converge(check_mode=True, **variables))["warnings"]

    instance.variables.update(jr2_workspaces=[], jr2_placement=on("node2"))
    assert "No node" not in succeeded(instance.converge())["warnings"]
    placed = kube.get("event", "--field-selector=reason=Scheduled")["items"]
    assert {event["message"].rpartition(" ")[2] for event in placed} == {"node2"}
    assert sum("provider-preflight" in event["message"] for event in placed) == 1
    with no_writes():
        assert "can reach the volume of jr2-state" in warnings(jr2_placement=on("node1"))
        assert "none is ready and fits jr2_placement" in warnings(jr2_placement=on("node3"))
        assert "large enough" in warnings(jr2_resources={"effector": {"requests": {"cpu": 999}}})

    leaked = kube.secret("jr2-instance")["JR2_INSTANCE_TOKEN"]
    succeeded(instance.converge(jr2_token_rotation="1", jr2_signing_key_rotation="1", jr2_provider_preflight=False))
    tokens = (leaked, kube.secret("jr2-instance")["JR2_INSTANCE_TOKEN"])
    assert [in_orchestrator(_CALL, token) for token in tokens] == [401, 403]
    assert in_orchestrator(_PEERS) == {"harness": 200, "effector": 200}
    succeeded(instance.teardown(agentinfra_purge=True, agentinfra_wait=False))
