"""The provider preflight: its objects and its sweep."""

import json
from datetime import UTC, datetime, timedelta

from ansible_collections.agentinfra.kube.plugins.module_utils._jr2.steps import preflight

from tests.harness.jr2.cases import case_objects, case_variables, mismatches
from tests.harness.jr2.instance import NO_PARTS, changes
from tests.harness.jr2.preflight import LABEL, leftovers
from tests.harness.kube import manifest
from tests.harness.operations import failure, succeeded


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


def test_check_mode_foresees_the_preflight_that_a_new_signing_key_brings(instance, monkeypatch):
    monkeypatch.setattr(preflight._CheckRun, "run", lambda _check, _bodies: [])
    succeeded(instance.converge())
    succeeded(instance.step("provider_preflight", agentinfra_wait=True))
    asked = {"check_mode": True, "agentinfra_wait": True}
    assert "preflight would run" not in succeeded(instance.converge(**asked))["notes"]
    assert "preflight would run" in succeeded(instance.converge(**asked, jr2_signing_key_rotation="1"))["notes"]
