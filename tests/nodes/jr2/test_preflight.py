"""The provider preflight's verdicts."""

from tests.harness.doubles import provider_objects, provider_requests
from tests.harness.jr2.instance import NO_PARTS
from tests.harness.jr2.preflight import leftovers
from tests.harness.operations import failure, succeeded

GOOD_KEY = "canary-good-key"


def test_keys_reach_the_provider_through_envoy_and_only_after_they_pass(nodes, instance, kube, no_writes):
    kube.make_namespace()
    objects, base_url, ca = provider_objects(kube.namespace, GOOD_KEY)
    kube.apply(*objects)
    kube("rollout", "status", "deployment/provider")

    def harness(key):
        return {"provider": {"id": "local", "api": "openai-completions", "baseUrl": base_url, "apiKey": key}}

    instance.variables.update(NO_PARTS, jr2_secrets=[], jr2_ca_bundle=ca, jr2_harness=harness(GOOD_KEY))
    instance.variables["jr2_menu_models"] = ["local/coder", "local/busy"]
    result = succeeded(instance.converge())
    assert "passed for local/coder, local/busy" in result["notes"]
    assert "local/busy with a doubt (busy)" in result["warnings"]
    assert leftovers(kube) == set()
    with no_writes():
        assert not succeeded(instance.converge())["any_changed"]

    inside = ("exec", "jr2-instance-harness-0", "--container=harness", "--")
    asked = len(provider_requests(nodes, kube.namespace))
    assert "model=local/coder ok" in kube(
        *inside, "/opt/jr2/bin/node", "/opt/jr2/src/provider-preflight.ts", "local/coder"
    )
    assert [request["key"] for request in provider_requests(nodes, kube.namespace)[asked:]] == [GOOD_KEY]
    readable = kube(
        *inside,
        "sh",
        "-c",
        "cat /proc/[0-9]*/environ; find /etc /run /var/run /conversations /tmp -type f -exec cat {} +; true",
    )
    assert "JR2_PROVIDER_API_KEY=jr2-held-JR2_PROVIDER_API_KEY" in readable
    assert GOOD_KEY not in readable

    pods, stored = kube.get("pod", "jr2-instance-harness-0"), kube.secret("jr2-held-secrets-instance")
    message = failure(instance.converge(jr2_harness=harness("canary-refused-key")))
    assert all(f"- {model}: " in message for model in instance.variables["jr2_menu_models"])
    assert "canary" not in message
    assert kube.get("pod", "jr2-instance-harness-0")["metadata"]["uid"] == pods["metadata"]["uid"]
    assert kube.secret("jr2-held-secrets-instance") == stored
    assert leftovers(kube) == kube.names("lease") == set()

    message = failure(instance.converge(jr2_custodian_image="localhost/NOT-valid", agentinfra_timeout=900))
    assert "InvalidImageName" in message
