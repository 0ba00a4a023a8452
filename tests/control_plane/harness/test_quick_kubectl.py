"""The tests' short cut past kubectl gives what kubectl gives."""

import json

import pytest

from tests.harness.cluster.processes import CommandFailed
from tests.harness.kube import manifest
from tests.harness.quick_kubectl import NeedsKubectl, quick_create, quick_get, quick_patch

READS = [
    ("secret", "a"),
    ("secret", "missing"),
    ("secrets",),
    ("secret", "--selector=app=b"),
    ("secret", "--field-selector=metadata.name=a"),
    ("secret,pvc,serviceaccount",),
    ("statefulset,daemonset,job,lease,role,rolebinding,service,node",),
    ("namespace", "default"),
    ("secrets", "--all-namespaces"),
]


def test_a_quick_read_is_kubectls(cluster, kube):
    kube.make_namespace().create(*(manifest("Secret", name, labels={"app": name}) for name in "ab"))
    for what in READS:
        printed = kube("get", *what, "--output=json", "--ignore-not-found", "--show-managed-fields")
        assert quick_get(cluster, kube.namespace, *what) == json.loads(printed or "null"), what
    assert (kube.names("secrets"), kube.names("pods")) == ({"a", "b"}, set())


@pytest.mark.parametrize(
    "what", [("widgets",), ("secret/a",), ("secret", "a", "b"), ("pod", "--watch"), ("pod", "--selector=(")]
)
def test_any_other_form_and_any_error_is_left_to_kubectl(cluster, what):
    with pytest.raises(NeedsKubectl):
        quick_get(cluster, "default", *what)


def test_a_quick_write_is_kubectls(cluster, kube):
    def body(name):
        return {**manifest("ConfigMap", name, data={"a": "b"}), "metadata": {"name": name, "namespace": kube.namespace}}

    def fields(name):
        live = kube.get("configmap", name)
        return live["data"], [{**entry, "time": None} for entry in live["metadata"]["managedFields"]]

    kube.make_namespace()("create", "--filename=-", input=json.dumps(body("slow")))
    quick_create(cluster, body("quick"))
    assert fields("quick") == fields("slow")
    for style, patch in {"merge": {"data": {"c": "d"}}, "json": [{"op": "remove", "path": "/data/a"}]}.items():
        kube("patch", "configmap", "slow", f"--type={style}", f"--patch={json.dumps(patch)}")
        quick_patch(cluster, kube.namespace, "configmap", "quick", style, patch)
        assert fields("quick") == fields("slow")
    with pytest.raises(CommandFailed, match='unknown field "dta"'):
        kube.create(manifest("ConfigMap", "good"), manifest("ConfigMap", "typo", dta={}))
    assert kube.names("configmaps") & {"good", "typo"} == {"good"}
