"""The tests' short cut past kubectl gives what kubectl gives."""

import json

import pytest

from tests.harness.kube import manifest
from tests.harness.quick_reads import NeedsKubectl, quick_get

READS = [
    ("secret", "a"),
    ("secret", "missing"),
    ("secrets",),
    ("secret", "--selector=app=b"),
    ("secret", "--field-selector=metadata.name=a"),
    ("secret,pvc,serviceaccount",),
    ("statefulset,daemonset,job,lease,role,rolebinding,service,node",),
    ("namespace", "default"),
]


def test_a_quick_read_is_kubectls(cluster, kube):
    kube.make_namespace().create(*(manifest("Secret", name, labels={"app": name}) for name in "ab"))
    for what in READS:
        printed = kube("get", *what, "--output=json", "--ignore-not-found", "--show-managed-fields")
        assert quick_get(cluster, kube.namespace, *what) == json.loads(printed or "null"), what
    assert (kube.names("secrets"), kube.names("pods")) == ({"a", "b"}, set())


@pytest.mark.parametrize(
    "what", [("widgets",), ("secret/a",), ("secret", "a", "b"), ("pod", "--all-namespaces"), ("pod", "--selector=(")]
)
def test_any_other_form_and_any_error_is_left_to_kubectl(cluster, what):
    with pytest.raises(NeedsKubectl):
        quick_get(cluster, "default", *what)
