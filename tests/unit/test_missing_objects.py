"""What a refusal is taken to mean. The API server's own wording is tested against it, in test_changes.py."""

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.apply.missing import misses_one_of
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.objects import Ref

POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "main", "namespace": "here"}}


@pytest.mark.parametrize(
    "refusal",
    [
        'admission webhook "check.example.com" denied the request: serviceaccount "{}" not found',
        'identity "{}" not found',
        '"{}" not found',
    ],
)
def test_a_webhook_or_an_unknown_word_may_mean_a_planned_object_of_any_kind_and_namespace(refusal):
    planned = [Ref("v1", "ServiceAccount", "web", "elsewhere"), Ref.of(POD)]
    assert [name for name in ("web", "other", "main") if misses_one_of(planned, POD, refusal.format(name))] == ["web"]


def test_a_webhook_may_mean_a_custom_kind():
    refusal = 'admission webhook "check.example.com" denied the request: no Widget with name web was found'
    assert misses_one_of([Ref("example.com/v1", "Widget", "web", "elsewhere")], POD, refusal)


@pytest.mark.parametrize(
    ("api_version", "kind", "refusal"),
    [
        ("v1", "ServiceAccount", 'serviceaccount "web" not found'),
        ("scheduling.k8s.io/v1", "PriorityClass", "no PriorityClass with name web was found"),
    ],
)
def test_the_server_never_means_a_custom_kind(api_version, kind, refusal):
    assert misses_one_of([Ref(api_version, kind, "web", "here")], POD, refusal)
    assert not misses_one_of([Ref("example.com/v1", kind, "web", "here")], POD, refusal)


def test_a_stray_namespace_does_not_hide_a_cluster_wide_object():
    stray = Ref("node.k8s.io/v1", "RuntimeClass", "web", "elsewhere")
    assert misses_one_of([stray], POD, 'RuntimeClass "web" not found')
