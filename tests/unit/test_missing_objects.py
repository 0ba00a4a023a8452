"""Refusals that only a webhook would give. Those of the API server itself are tested against it."""

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply.missing import misses_one_of
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.objects import Ref

POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "main", "namespace": "here"}}


@pytest.mark.parametrize("words", ['serviceaccount "{}" not found', 'the identity:"{}" not found', '"{}" not found'])
def test_a_webhook_may_mean_a_planned_object_of_any_kind_and_namespace(words):
    planned = [Ref("v1", "ServiceAccount", "web", "elsewhere"), Ref.of(POD)]
    refusal = f'admission webhook "check.example.com" denied the request: {words}'
    assert [name for name in ("web", "other", "main") if misses_one_of(planned, POD, refusal.format(name))] == ["web"]
