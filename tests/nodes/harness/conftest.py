import pytest

from tests.harness.cluster import NodeCluster, why_no_nodes
from tests.harness.doubles import build_images


@pytest.fixture(scope="package")
def nodes():
    """A cluster of its own: these tests expect it as it is when new."""
    if reason := why_no_nodes():
        pytest.skip(reason)
    with NodeCluster() as cluster:
        cluster.load_images(*build_images())
        yield cluster
