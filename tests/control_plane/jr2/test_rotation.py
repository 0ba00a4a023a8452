"""The tokens and the signing key are replaced once for each value, and restart only the pods that have them."""

from tests.harness.jr2.instance import HARNESS, changes
from tests.harness.operations import consent_to, failure, succeeded

ORCHESTRATOR, EFFECTOR = "jr2-orchestrator", "jr2-instance-effector"
TOKENS, SIGNED = {"JR2_INSTANCE_TOKEN", "JR2_PUBLISH_TOKEN"}, {"JR2_SIGNING_KEY", "JR2_INSTANCE_HARNESS_TOKEN"}


def replaced(kube, before):
    return {name for name, value in kube.secret("jr2-instance").items() if value != before[name]}


def test_tokens_rotate_beside_sandboxes_and_the_signing_key_needs_consent_by_name(instance, kube, no_writes):
    assert succeeded(instance.converge(jr2_token_rotation="1", jr2_signing_key_rotation="1"))["losses"] == []
    first = instance.keys()
    instance.start_sandbox()
    with no_writes():
        (loss,) = succeeded(instance.converge(jr2_token_rotation="2", check_mode=True))["losses"]
        # A layer that cannot restart the Orchestrator leaves the rotation to a run that can.
        succeeded(instance.step("held_pki", jr2_token_rotation="2"))
    assert loss["consent"] == "jr2_token_rotation"
    assert instance.rolled_by(jr2_token_rotation="2") == {ORCHESTRATOR}
    assert replaced(kube, first["jr2-instance"]) == TOKENS

    before = kube.secret("jr2-instance")
    with no_writes():
        refused = instance.converge(jr2_signing_key_rotation="2", jr2_force_rotation=True)
    assert "cuts off every running Sandbox for good. These run now: ws-1." in failure(refused)
    # A run that stops before the Orchestrator's restart leaves the same question to the next.
    run = succeeded(instance.step("plan", jr2_signing_key_rotation="2", **consent_to(refused)))["run"]
    succeeded(instance.step("finish", run=run))
    instance.start_sandbox("ws-2")
    with no_writes():
        assert consent_to(instance.converge()) == consent_to(refused)
    assert instance.rolled_by(jr2_signing_key_rotation="2", **consent_to(refused)) == {ORCHESTRATOR, HARNESS, EFFECTOR}
    assert replaced(kube, before) == SIGNED
    assert instance.keys()["jr2-held-ca"] == first["jr2-held-ca"]
    with no_writes():
        for value in ("2", None, "2"):
            result = instance.converge(
                jr2_token_rotation=value, jr2_signing_key_rotation=value, agentinfra_accept_loss=[]
            )
            assert not succeeded(result)["any_changed"]
        assert consent_to(instance.converge(jr2_signing_key_rotation="3")) != consent_to(refused)


def test_a_run_that_stops_at_any_write_is_finished_without_a_second_rotation(instance, kube, proxy, no_writes):
    """Each attempt gets one write further, and the last has neither variable."""
    succeeded(instance.converge())
    keys, templates = [kube.secret("jr2-instance")], instance.templates()
    asked = {"jr2_token_rotation": "1", "jr2_signing_key_rotation": "1", "agentinfra_kubeconfig": proxy.kubeconfig}
    for stop in ("secrets/jr2-instance", f"deployments/{ORCHESTRATOR}", HARNESS, f"deployments/{EFFECTOR}"):
        proxy.fault = lambda request, stop=stop: (403, "stopped") if request.writes and stop in request.path else None
        assert "stopped" in failure(instance.converge(**asked))
        keys.append(kube.secret("jr2-instance"))
    assert changes(instance.converge()) == {f"Deployment/{EFFECTOR}": "updated"}
    assert keys[1:] == [keys[0], *[kube.secret("jr2-instance")] * 3]
    assert replaced(kube, keys[0]) == TOKENS | SIGNED
    rolled = {name for name, template in instance.templates().items() if template != templates[name]}
    assert rolled == {ORCHESTRATOR, HARNESS, EFFECTOR}
    with no_writes():
        assert not succeeded(instance.converge(**asked))["any_changed"]
