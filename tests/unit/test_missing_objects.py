"""What a refusal is taken to mean. The API server's own wording is tested against it, in test_changes.py."""

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply.missing import misses_one_of
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.objects import Ref

POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "main", "namespace": "here"}}


@pytest.mark.parametrize(
    "refusal",
    [
        'admission webhook "check.example.com" denied the request: serviceaccount "{}" not found',
        "ValidatingAdmissionPolicy 'check' denied request: identity \"{}\" not found",
        '"{}" not found',
    ],
)
def test_a_webhook_or_a_policy_may_mean_a_planned_object_of_any_kind_and_namespace(refusal):
    planned = [Ref("v1", "ServiceAccount", "web", "elsewhere"), Ref.of(POD)]
    assert [name for name in ("web", "other", "main") if misses_one_of(planned, POD, refusal.format(name))] == ["web"]


@pytest.mark.parametrize(("api_version", "is_meant"), [("v1", True), ("iam.example.com/v1", False)])
def test_the_server_never_means_a_custom_kind(api_version, is_meant):
    planned = [Ref(api_version, "ServiceAccount", "web", "here")]
    assert misses_one_of(planned, POD, 'serviceaccount "web" not found') is is_meant
