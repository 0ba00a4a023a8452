"""What a pod says is shown without the Secrets that it reads. The test plays the kubelet."""

import pytest

from tests.harness.engine.samples import secret
from tests.harness.engine.verdicts import NEVER
from tests.harness.kube import manifest
from tests.harness.operations import call, failure

WAYS = ("env", "env-from", "init", "volume", "projected")
SAID = " ".join(f"canary-{way}" for way in WAYS)


@pytest.fixture
def diagnosis(kube, proxy):
    main = {
        "name": "main",
        "image": "x",
        "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "env", "key": "key"}}}],
        "envFrom": [{"secretRef": {"name": "env-from"}}, {"secretRef": {"name": "missing", "optional": True}}],
    }
    spec = {
        "restartPolicy": "Never",
        "containers": [main],
        "initContainers": [{"name": "init", "image": "x", "envFrom": [{"secretRef": {"name": "init"}}]}],
        "volumes": [
            {"name": "a", "secret": {"secretName": "volume"}},
            {"name": "b", "projected": {"sources": [{"secret": {"name": "projected"}}]}},
        ],
    }
    pod = manifest("Pod", "talker", spec=spec)
    kube.make_namespace().create(pod, *(secret(way, key=f"canary-{way}") for way in WAYS))
    ended = {"name": "main", "state": {"terminated": {"exitCode": 1, "message": f"last words {SAID}"}}}
    kube.patch("pod", "talker", {"status": {"phase": "Failed", "containerStatuses": [ended]}}, "--subresource=status")

    def diagnose(answer_for_secrets=None):
        def fault(request):
            if "/talker/log?" in request.path:
                return 200, f"logged {SAID}"
            return answer_for_secrets if "/secrets/" in request.path else None

        proxy.fault = fault
        return failure(call("readiness_info", proxy, objects=[pod], namespace=kube.namespace, wait=True, timeout=NEVER))

    return diagnose


def test_a_log_and_a_termination_message_lose_the_pods_secrets(diagnosis):
    message, masks = diagnosis(), " ".join(["********"] * len(WAYS))
    assert f"logged {masks}" in message
    assert f"last words {masks}" in message
    assert "canary" not in message


def test_a_log_is_shown_without_the_right_to_secrets_but_not_when_fetching_them_fails(diagnosis):
    assert "logged" in diagnosis((403, "forbidden"))
    message = diagnosis((500, "etcd is down", ("Retry-After", "600")))
    assert "reading its Secrets to mask them failed" in message
    assert "canary" not in message
