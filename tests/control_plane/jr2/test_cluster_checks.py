"""The checks of a cluster, on clusters that are set up less plainly. Substrate shares those of version and storage."""

from types import SimpleNamespace

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._kube.checks import version_below

from tests.harness.kube import manifest
from tests.harness.operations import succeeded


@pytest.mark.parametrize(
    ("built", "emulated", "found"),
    [
        ("v1.36.1", "34", "v1.36.1 emulating 1.34"),
        ("v1.36.1-eks-1", "34+", "v1.36.1-eks-1 emulating 1.34"),
        ("v1.36.1", "35", ""),
        ("v1.34.1", "34", "v1.34.1"),
        ("v1.31.1", None, "v1.31.1"),
        ("v1.35.0", None, ""),
    ],
)
def test_the_version_that_a_server_emulates_is_the_one_that_counts(built, emulated, found):
    info = {"gitVersion": built, **({"emulationMajor": "1", "emulationMinor": emulated} if emulated else {})}
    assert version_below(SimpleNamespace(version=lambda: info), (1, 35)) == found


def test_a_default_class_can_be_marked_by_the_beta_annotation(instance, kube):
    old_style = manifest("StorageClass", kube.namespace, "storage.k8s.io/v1", provisioner="example.com/none")
    old_style["metadata"]["annotations"] = {"storageclass.beta.kubernetes.io/is-default-class": "true"}
    kube.create(old_style)
    try:
        assert "no default storage class" not in succeeded(instance.converge(check_mode=True))["warnings"]
    finally:
        kube("delete", "storageclass", kube.namespace)


@pytest.mark.parametrize("bounds", [{}, {"min": {"cpu": "50m"}}])
def test_pod_resources_are_checked_under_a_limit_range(instance, kube, bounds):
    limit = {"type": "Container", "default": {"cpu": "500m", "memory": "512Mi"}, **bounds}
    kube.make_namespace(**{"jr2.dev/instance": kube.namespace})
    kube.create(manifest("LimitRange", "sizes", spec={"limits": [limit]}))
    assert "pod-level resources" not in succeeded(instance.converge(check_mode=True))["warnings"]
