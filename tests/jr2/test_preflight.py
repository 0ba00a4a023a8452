"""The provider preflight: its objects, its sweep, and on real nodes its verdicts."""

import json
from datetime import UTC, datetime, timedelta

from tests.doubles import provider_objects, provider_requests
from tests.support.kube import manifest
from tests.support.operations import failure, succeeded

from .cases import case_objects, case_variables, mismatches
from .instance import NO_PARTS, changes

LABEL = "jr2.dev/provider-preflight"
GOOD_KEY = "canary-good-key"


def leftovers(kube):
    found = kube.get("pod,secret,configmap", f"--selector={LABEL}") or {"items": []}
    return {each["metadata"]["name"] for each in found["items"] if "deletionTimestamp" not in each["metadata"]}


def test_its_objects_match_upstreams_and_go_even_when_it_fails(instance, kube, proxy):
    kube.apply(*case_objects("full", "given", kube.namespace))
    instance.variables = {**case_variables("full"), "jr2_namespace": kube.namespace, "jr2_workspaces": []}
    succeeded(instance.step("priority_classes"))
    options = {"agentinfra_wait": True, "agentinfra_timeout": 1, "agentinfra_kubeconfig": proxy.kubeconfig}
    assert "the check did not start" in failure(instance.step("provider_preflight", **options))
    assert leftovers(kube) == set()
    assert kube.get("secret", "jr2-held-ca") is None

    sent = [request.body.decode() for request in proxy.requests if request.writes and LABEL.encode() in request.body]
    run = json.loads(sent[0])["metadata"]["labels"][LABEL]
    bodies = {
        (body["kind"], body["metadata"]["name"]): body
        for body in (json.loads(text.replace(run, "00000000")) for text in sent)
    }
    expected = case_objects("full", "check-pod", kube.namespace)
    assert len(bodies) == len(expected)
    for want in expected:
        assert mismatches(want, bodies[want["kind"], want["metadata"]["name"]]) == []


def test_a_killed_checks_leftovers_are_swept_once_expired_and_at_any_teardown(instance, kube):
    instance.variables.update(NO_PARTS, jr2_provider_preflight=False)
    instance.converge()
    labels = {"jr2.dev/instance": kube.namespace, LABEL: "0a0a0a0a"}
    spec = {"activeDeadlineSeconds": 750, "restartPolicy": "Never", "containers": [{"name": "check", "image": "x"}]}
    for name in ("ended", "running"):
        kube.create(manifest("Pod", name, labels=labels, spec=spec), manifest("Secret", f"{name}-tls", labels=labels))
    long_ago = f"{datetime.now(UTC) - timedelta(minutes=11):%Y-%m-%dT%H:%M:%SZ}"
    ended = {
        "name": "check",
        "image": "x",
        "imageID": "",
        "ready": False,
        "restartCount": 0,
        "state": {"terminated": {"exitCode": 0, "finishedAt": long_ago}},
    }
    kube.patch("pod", "ended", {"status": {"phase": "Succeeded", "containerStatuses": [ended]}}, "--subresource=status")
    assert changes(instance.converge()) == {"Pod/ended": "deleted", "Secret/ended-tls": "deleted"}
    instance.teardown()
    assert leftovers(kube) == set()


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
