import pytest

from tests.harness.operations import call


@pytest.fixture
def apply(cluster, kube):
    """Converges the set `web` in the test's namespace, with waits off unless asked."""
    kube.make_namespace()

    def converge(*objects, **options):
        defaults = {"name": "web", "namespace": kube.namespace, "objects": list(objects), "wait": False}
        return call("apply", cluster, **{**defaults, **options})

    return converge
